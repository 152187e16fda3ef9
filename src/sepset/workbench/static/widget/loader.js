// What anywidget loads. It takes one module, so Python puts the others before this text, as MODULES and STYLES.
// Each view of a widget gets a copy of its own, and so its own store.

async function render({ model, el }) {
  const addresses = [];
  for (const source of MODULES) {
    const linked = source.replace(/"module:(\d+)"/g, (_, number) => `"${addresses[number]}"`);
    addresses.push(URL.createObjectURL(new Blob([linked], { type: "text/javascript" })));
  }
  const { mount } = await import(addresses.at(-1));
  addresses.forEach(URL.revokeObjectURL);
  return mount(model, el, STYLES);
}

export default { render };
