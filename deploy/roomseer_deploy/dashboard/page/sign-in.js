// The form that asks for the token.

import { post, Refusal } from "./api.js";
import { h } from "./dom.js";

export function signInView(onSignedIn) {
  const token = h("input", { id: "token", type: "password", required: "", autocomplete: "current-password" });
  const complaint = h("p.problem", { role: "alert" });
  const complain = (error) =>
    (complaint.textContent = error instanceof Refusal ? error.message : "The dashboard cannot be reached.");
  const onsubmit = (event) => {
    event.preventDefault();
    post("session", { token: token.value }).then(onSignedIn, complain);
  };
  const element = h(
    "form.panel.sign-in",
    { onsubmit },
    h("h1", {}, "Sign in"),
    h("p.quiet", {}, "Whoever runs this dashboard has the token. It is in the site's folder, in dashboard/token."),
    h("label", { for: "token" }, "Token"),
    token,
    complaint,
    h("button.primary", {}, "Sign in"),
  );
  return { title: "Sign in", element };
}
