// Preact with htm's templates. Whatever is put into a template stays text.
import htm from "../vendor/htm.js";
import { Component, h } from "../vendor/preact.js";

export { Component, Fragment, h, render } from "../vendor/preact.js";
export * from "../vendor/hooks.js";

export const html = htm.bind(h);

/** Wrap a component so that it is drawn again only when one of its props is another object. */
export function memo(inner) {
  return class extends Component {
    shouldComponentUpdate(props) {
      return Object.keys({ ...props, ...this.props }).some((key) => props[key] !== this.props[key]);
    }

    render(props) {
      return h(inner, props);
    }
  };
}

/** Join the class names that are not false. */
export const classes = (...names) => names.filter(Boolean).join(" ");
