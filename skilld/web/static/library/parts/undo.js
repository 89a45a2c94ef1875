// The button that takes back the last change. It names that change.

import { Button } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";
import { perform } from "../perform.js";

export const UndoButton = ({ label, ...rest }) => html`<${Button} small onClick=${() => perform({ action: "undo" })} ...${rest}>
  <span class="undo-text">Undo <span class="quiet">${label}</span></span>
<//>`;
