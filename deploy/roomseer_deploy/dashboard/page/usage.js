// How the rooms are used.

import { h } from "./dom.js";

export const usageView = () => ({ title: "Usage", element: h("div") });
