// Not a module, since those run after the first paint, which would flash in the other theme.
document.documentElement.dataset.theme = localStorage.getItem("tendle.theme") ?? "system";
