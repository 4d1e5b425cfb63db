// The live picture. Each is asked for, so the device stops sending when this page is closed or hidden.

import { get } from "./api.js";

const RETRY_MS = 2000;
const CROSS_PX = 7;

const canvas = document.querySelector("canvas");
const pen = canvas.getContext("2d");
const [stage, noPicture, remark] = ["stage", "no-picture", "remark"].map((id) => document.getElementById(id));

/** Never returns. `rotationDeg()` is that of the picture on which the regions lie. */
export async function follow(rotationDeg) {
  for (;;) {
    if (document.hidden) {
      blank("Connecting…");
      await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    }
    const asked = rotationDeg();
    const seen = await get(`picture?rotation_deg=${asked}`).catch(({ message }) => ({ problem: message, is_lost: true }));
    if (seen.jpeg) await show(seen, asked);
    else if (seen.problem) blank(seen.problem);
    if (seen.is_lost) await new Promise((wake) => setTimeout(wake, RETRY_MS));
  }
}

async function show({ jpeg, places_xy, camera, running_rotation_deg }, rotationDeg) {
  const bytes = Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0));
  const picture = await createImageBitmap(new Blob([bytes]));
  [canvas.width, canvas.height] = [picture.width, picture.height];
  stage.style.setProperty("--aspect", picture.width / picture.height);
  pen.drawImage(picture, 0, 0);
  picture.close();
  pen.fillStyle = "cyan";
  for (const [x, y] of places_xy) {
    pen.fillRect(x * canvas.width - CROSS_PX, y * canvas.height - 1, 2 * CROSS_PX, 2);
    pen.fillRect(x * canvas.width - 1, y * canvas.height - CROSS_PX, 2, 2 * CROSS_PX);
  }
  noPicture.textContent = "";
  remark.textContent = [
    camera !== "ok" && `The camera's status is "${camera}".`,
    running_rotation_deg !== rotationDeg &&
      `The device runs with rotation ${running_rotation_deg}, but its settings say ${rotationDeg}. ` +
        "The picture is turned as it will be after the push: check that each region lies where it should.",
  ].filter(Boolean).join(" ");
}

export function blank(reason) {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  [noPicture.textContent, remark.textContent] = [reason, ""];
}
