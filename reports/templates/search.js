// Reading what people type: names of operators, dtypes and so on, and any other words.

const NAMESPACES = /^(torch|paddle|aten|f|nn|functional|tensor|x|np|numpy|linalg|special|fft)\./i;

// `torch.nn.functional.layer_norm`, `nn.LayerNorm` and `aten::layer_norm` are all "layernorm".
function plain(word) {
  const name = word.replace(/\.(default|Tensor|Scalar|out)$/, "");
  return name.split(/\.|::/).pop().toLowerCase().replace(/[_-]/g, "");
}

// A layer's class may end in a rank or in "Loss", where its function does not.
const stems = (name) => [name, name.replace(/\dd$/, ""), name.replace(/loss$/, "")];

// `operators` maps each name to its family and other names, and `facets` each filter's words to its values.
function parseSearch(text, operators, facets) {
  const spellings = [...operators].map(([op, { names }]) => [op, [op, ...names].map(plain)]);
  const named = (name) => spellings.filter(([, names]) => names.includes(name)).map(([op]) => op);
  const within = (name) =>
    spellings
      .filter(([op, names]) => plain(operators.get(op).family) === name || plain(op).includes(name) || names.includes(name))
      .map(([op]) => op);
  const search = { ops: null, partial: [], words: [], facets: {} };
  const typed = text.replace(/\([^)]*\)?/g, " ").split(/[\s,;|]+/).filter((word) => word && !/^(and|or|in|on)$/i.test(word));
  while (typed.length) {
    // "layer norm" is one name.
    const isName = (joined) => /^\w+$/.test(joined) && named(plain(joined)).length;
    const count = [4, 3, 2].find((n) => n <= typed.length && isName(typed.slice(0, n).join(""))) ?? 1;
    const word = typed.splice(0, count).join("");
    const name = plain(word);
    // A dotted path that starts with no framework's name is that of a model's layer.
    const layer = /^[\w]+\./.test(word) && !NAMESPACES.test(word);
    const facet = !layer && Object.keys(facets).find((key) => facets[key].has(name));
    const ops = !layer && stems(name).filter(Boolean).map(within).find((found) => found.length);
    if (facet) {
      (search.facets[facet] ??= []).push(...facets[facet].get(name));
    } else if (ops) {
      search.ops = new Set([...(search.ops ?? []), ...ops]);
      // "nan" is part of a name, and a word of many findings too.
      if (!named(name).length) search.partial.push(word.toLowerCase());
    } else {
      search.words.push(word.toLowerCase());
    }
  }
  return search;
}

// Whether something that is about `ops`, and says `text`, is what was searched for.
function matches(search, ops, text) {
  const lower = text.toLowerCase();
  const says = (word) => lower.split(/\W+/).includes(word);
  const named = !search.ops || ops.some((op) => search.ops.has(op)) || search.partial.some(says);
  return named && search.words.every((word) => lower.includes(word));
}
