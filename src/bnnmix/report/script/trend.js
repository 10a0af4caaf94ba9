// The columns of a trend: the twin of fitting/terms/trend.py.
import { clamp, total } from "./maths.js";

const LARGEST_TERM = 1e6;
const OPERATIONS = {
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mult: (a, b) => a * b,
  Div: (a, b) => a / b,
  Pow: (a, b) => (b % 1 ? Math.max(a, 0) : a) ** b,
  Lt: (a, b) => a < b,
  LtE: (a, b) => a <= b,
  Gt: (a, b) => a > b,
  GtE: (a, b) => a >= b,
  Eq: (a, b) => a === b,
  NotEq: (a, b) => a !== b,
  And: (a, b) => a * b,
  Or: Math.max,
  log: (a) => Math.log(Math.max(a, 0)),
  log10: (a) => Math.log10(Math.max(a, 0)),
  sqrt: (a) => Math.sqrt(Math.max(a, 0)),
  exp: Math.exp,
  abs: Math.abs,
};

function run(program, encoded) {
  if (!Array.isArray(program)) return program;
  const [name, ...parts] = program;
  if (name === "column") return encoded[parts[0]];
  return Number(OPERATIONS[name](...parts.map((part) => run(part, encoded))));
}

export function trendColumns({ programs, centre, unit, rotation }, encoded) {
  const scaled = programs.map((program, k) =>
    clamp((run(program, encoded) - centre[k]) / unit[k] || 0, -LARGEST_TERM, LARGEST_TERM),
  );
  return scaled.map((_, j) => total(scaled.map((value, k) => value * rotation[k][j])));
}
