// Charts how much of the skills reached each agent's model, at the last `check context`.

import { StackedBars } from "../../shared/chart.js";
import { Button } from "../../shared/controls.js";
import { html } from "../../shared/preact.js";
import { useLibrary } from "../library.js";
import { perform } from "../perform.js";
import { number, someOf } from "../wording.js";
import { SHOWN } from "./cells.js";
import { Fold, Panel, Time } from "./layout.js";

const SERIES = Object.entries(SHOWN).map(([key, { label, colour }]) => ({ key, label, colour }));

function rowOf({ agent, model, counts, tokens, failure, out_of_date: isOld }) {
  const facts = [model, failure ? `not measured: ${failure}` : `about ${number(tokens)} tokens`, isOld && "out of date"];
  return { label: agent, values: counts, note: facts.filter(Boolean).join(" · ") };
}

function Advice({ models }) {
  const advised = models.filter(({ advice }) => advice.length);
  return advised.length > 0 && html`<${Fold} class="stack-content" summary="Why ${someOf(advised.map(({ agent }) => agent))} ${advised.length > 1 ? "send" : "sends"} less">
    ${() => html`<ul class="spaced small-text">${advised.map(({ agent, advice }) => html`<li><b>${agent}:</b> ${advice.join(" ")}</li>`)}</ul>`}
  <//>`;
}

export function Models() {
  const { models, agents, skills } = useLibrary();
  if (!agents.length || !skills.length) return null;
  const measure = html`<${Button} small onClick=${() => perform({ action: "check", name: "context" })}>${models.length ? "Measure again" : "Measure"}<//>`;
  return html`<${Panel} title="What reaches each model" action=${measure}>
    <p class="quiet small-text">
      An agent tells its model of the skills in one list, and shortens that list when it grows long.${" "}
      ${models.length
        ? html`Measured <${Time} at=${Math.min(...models.map((each) => each.at))} />.`
        : "Measuring runs each agent against a stand-in model on this machine, and costs nothing."}
    </p>
    ${models.length > 0 && html`<${StackedBars} label="Skills in each model's list" series=${SERIES} rows=${models.map(rowOf)} />`}
    <${Advice} models=${models} />
  <//>`;
}
