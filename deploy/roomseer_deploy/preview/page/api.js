// Requests to `roomseer preview`, each with the token.

const link = location.hash.slice(1);

async function request(path, token, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const options = body ? { headers, method: "POST", body: JSON.stringify(body) } : { headers };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("`roomseer preview` has ended. Run it again, and open its new link.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The preview failed, with status ${response.status}.`);
}

/** The link's token serves once. What it is exchanged for is kept, so that the page can be opened again. */
async function ownToken() {
  if (localStorage.link !== link) Object.assign(localStorage, { token: await request("token", link, {}), link });
  return localStorage.token;
}

export const get = async (path) => request(path, await ownToken());
export const post = async (path, body) => request(path, await ownToken(), body);
