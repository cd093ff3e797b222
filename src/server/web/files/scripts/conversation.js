// What the arena and the playground share: a persona, a transcript and the box to write in.
import { element, find, sentence, slot, stamp } from "./dom.js";
import { fillForm, readForm } from "./forms.js";

export class Conversation {
  #messages = [];
  #persona = find("#persona");
  #transcript = find("#transcript");
  #box = find("#message");
  #failure = find("#failure");
  #turn = null; // the AbortController of a turn that is under way

  // `answer(body, signal)` gets the reply to a chat body, and resolves to its text.
  constructor(answer) {
    const composer = find("#composer");
    composer.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#takeTurn(answer);
    });
    this.#box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      composer.requestSubmit();
    });
    this.#persona.addEventListener("submit", (event) => event.preventDefault());
    this.#persona.addEventListener("input", () => this.#describePersona());
    find("#personas").addEventListener("change", () => this.#choosePersona());
    find("#restart").addEventListener("click", () => {
      this.#restart();
      this.#box.focus();
    });
  }

  get botName() {
    return this.#persona.elements.bot_name.value.trim() || "Assistant";
  }

  show(node) {
    this.#transcript.append(node);
    this.keepInView();
    return node;
  }

  keepInView() {
    find("#composer").scrollIntoView({ block: "nearest" });
  }

  // An empty message takes the last one away.
  complain(message) {
    this.#failure.replaceChildren(
      ...(message ? [element("p", "notice danger", sentence(message))] : []),
    );
  }

  #choosePersona() {
    const { scene } = find("#personas").selectedOptions[0].dataset;
    this.#persona.reset();
    if (scene) fillForm(this.#persona, JSON.parse(scene));
    else find("details", this.#persona).open = true;
    this.#describePersona();
    this.#restart();
  }

  #describePersona() {
    find("#about").textContent = this.#persona.elements.memory.value;
  }

  // A built-in persona comes with an opening, whose last line is left in the box to send or change.
  #restart() {
    this.#turn?.abort();
    this.#setTurn(null);
    this.complain("");
    const { scene } = find("#personas").selectedOptions[0].dataset;
    this.#messages = scene ? JSON.parse(scene).messages : [];
    this.#box.value = this.#messages.pop()?.content ?? "";
    this.#transcript.replaceChildren(...this.#messages.map((message) => this.#bubble(message)));
  }

  #bubble({ role, content }) {
    const turn = stamp("turn", { text: content });
    turn.classList.add(role);
    slot(turn, "speaker").textContent = role === "user" ? "You" : this.botName;
    return turn;
  }

  #setTurn(turn) {
    this.#turn = turn;
    find("#send").ariaDisabled = turn ? "true" : null;
  }

  async #takeTurn(answer) {
    const message = { role: "user", content: this.#box.value.trim() };
    if (this.#turn || !message.content) return;
    const turn = new AbortController();
    const shownBefore = this.#transcript.children.length;
    this.#setTurn(turn);
    this.complain("");
    this.#box.value = "";
    this.show(this.#bubble(message));
    try {
      const messages = [...this.#messages, message];
      const content = await answer({ ...readForm(this.#persona), messages }, turn.signal);
      turn.signal.throwIfAborted();
      this.#messages = [...messages, { role: "assistant", content }];
    } catch (error) {
      if (turn.signal.aborted) return;
      for (const node of [...this.#transcript.children].slice(shownBefore)) node.remove();
      this.#box.value ||= message.content;
      this.complain(error.message);
    }
    this.#setTurn(null);
    this.#box.focus({ preventScroll: true });
  }
}
