// Numbers and names as the page writes them. A number that is missing stays null.

const PARTS_OF_A_FILE = ["model", "chain", "sheet", "key"];

const unlessMissing = (write) => (number) => (number == null ? null : write(number));

export const count = unlessMissing((number) => Math.round(number).toLocaleString("en"));
export const percent = unlessMissing((share) => `${Math.round(100 * share)}%`);
export const rounded = unlessMissing((number) => {
  const ordinary = number === 0 || (Math.abs(number) >= 1e-3 && Math.abs(number) < 1e6);
  return ordinary ? String(Number(number.toPrecision(3))) : number.toExponential(1);
});

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const stem = (filename) => filename.replace(/\.\w+(\.(gz|bz2|xz))?$/, "");

export function written(value) {
  if (Array.isArray(value)) return value.map(written).join(", ");
  return typeof value === "number" && !Number.isInteger(value) ? rounded(value) : String(value);
}

export function jobTitle({ kind, views }) {
  if (!views.length) return kind;
  const joint = kind === "alignment" && views.length === 2 ? " → " : " + ";
  return [...new Set(views.map((view) => fileTitle({ views }, view)))].join(joint);
}

// Parts of one file, such as two models of a structure, are told apart by what was read.
export function fileTitle({ views }, { name, filename, read }) {
  const twins = views.filter((view) => view.filename === filename);
  const differs = (part) => read?.[part] && twins.some((it) => it.read?.[part] !== read[part]);
  const parts = PARTS_OF_A_FILE.filter(differs).map((part) => `${part} ${read[part]}`);
  return parts.length ? `${filename} (${parts.join(", ")})` : (filename ?? name);
}

// A view's name is in ASCII, so a file whose name is not goes by a stand-in such as `view_2`.
export function viewTitle({ views }, name) {
  const { filename } = views.find((view) => view.name === name);
  const alone = views.filter((view) => view.filename === filename).length === 1;
  return filename && alone && /^view_\d+$/.test(name) ? stem(filename) : name;
}

export function viewNames(filenames) {
  const stems = filenames.map((filename) =>
    stem(filename).normalize("NFKD").replace(/\p{M}/gu, ""),
  );
  const names = stems.map((text) => text.replace(/[^\w-]+|^-/g, "_").slice(0, 48));
  return names.map((name, index) => {
    if (!/^[ -~]*[a-z\d][ -~]*$/i.test(stems[index])) return `view_${index + 1}`;
    const taken = name === "anchors" || names.indexOf(name) !== names.lastIndexOf(name);
    return taken ? `${name}_${index + 1}` : name;
  });
}
