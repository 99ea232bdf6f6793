// Reads the .npy files that the service sends: little-endian, in C order.

const TYPES = { f4: Float32Array, f8: Float64Array, i4: Int32Array, i8: BigInt64Array };

export function parseNpy(buffer) {
  const start = 10 + new DataView(buffer).getUint16(8, true);
  const header = new TextDecoder().decode(buffer.slice(10, start));
  const Type = TYPES[header.match(/'descr': '.(\w+)'/)[1]];
  const [rows, columns = 1] = header
    .match(/'shape': \((.*?)\)/)[1]
    .match(/\d+/g)
    .map(Number);
  const stored = new Type(buffer, start, rows * columns);
  const values = Type === BigInt64Array ? Float64Array.from(stored, Number) : stored;
  return { rows, columns, values };
}
