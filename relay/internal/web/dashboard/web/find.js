// Find. The device searches all that it keeps, and the page fetches only the block
// with the match that it shows.
import { byId } from "./dom.js";
import { sentence } from "./format.js";
import { command } from "./relay.js";

/** @import { OutputView } from "./output.js" */
/** @import { Found, Target } from "./session.js" */

/** How long typing must pause before a search, in milliseconds. */
const pause = 200;

/**
 * @param {Target} target @param {OutputView} view
 * @returns {() => void} opens or closes the bar
 */
export function setUpFind(target, view) {
  const form = byId("find");
  const field = /** @type {HTMLInputElement} */ (form.querySelector("input"));
  /** @type {Found[]} */
  let found = [];
  let current = 0;
  let timer = 0;
  let searching = false;
  /** @param {string} text */
  const say = (text) => void (byId("matches").textContent = text);
  /** @param {unknown} error */
  const fail = (error) => say(sentence(error));

  /** @param {number} step */
  async function move(step) {
    const total = found.reduce((sum, { count }) => sum + count, 0);
    if (!total) return say(field.value && "No match");
    let rest = (current = (current + step + total) % total);
    const { index = 0 } = found.find(({ count }) => rest < count || ((rest -= count), false)) ?? {};
    await view.jump(index, (block) => {
      const marks = block.querySelectorAll("mark");
      const mark = marks[Math.min(rest, marks.length - 1)];
      document.querySelector("mark.current")?.classList.remove("current");
      mark?.classList.add("current");
      mark?.scrollIntoView({ block: "nearest", inline: "center" });
      return (mark ?? block).offsetTop - byId("output").clientHeight / 2;
    });
    say(`${(current + 1).toLocaleString()} of ${total.toLocaleString()}`);
  }

  /** Starts from the latest match. One search runs at a time, since each reads all the output. @returns {Promise<void>} */
  async function search() {
    if (searching) return;
    const text = field.value;
    view.mark(text ? new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu") : undefined);
    searching = true;
    /** @type {Found[]} */
    const answer = await (text ? command("output-find", { ...target, args: { ...target.args, text } }) : Promise.resolve([])).finally(() => (searching = false));
    if (text !== field.value) return search();
    [found, current] = [answer, 0];
    await move(-1);
  }

  field.oninput = () => {
    clearTimeout(timer);
    found = [];
    say("");
    timer = setTimeout(() => search().catch(fail), pause);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    (found.length ? move(-1) : search()).catch(fail);
  };
  byId("earlier").onclick = () => move(-1).catch(fail);
  byId("later").onclick = () => move(1).catch(fail);

  return () => {
    form.hidden = !form.hidden;
    if (!form.hidden) return field.focus();
    field.value = "";
    search().catch(fail);
  };
}
