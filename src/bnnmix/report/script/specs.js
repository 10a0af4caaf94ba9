// The chance that one result passes the limits on several targets at once.
import { normalCdf, normalQuantile, total } from "./maths.js";

const POINTS = 4;
const PRIMES = [2, 3, 5, 7, 11, 13, 17, 19];

function cholesky(matrix) {
  const root = [];
  matrix.forEach((row, i) => {
    root.push([]);
    for (let j = 0; j <= i; j++) {
      const rest = row[j] - total(root[i].slice(0, j).map((value, k) => value * root[j][k]));
      root[i].push(i === j ? Math.sqrt(rest) : rest / root[j][j]);
    }
  });
  return root;
}

/** Genz's estimate, at one point of a lattice, of the mass of correlated normals in a box. */
function boxMass(ends, root, point) {
  const normals = [];
  return ends.reduce((mass, own, i) => {
    const mean = total(normals.map((value, k) => value * root[i][k]));
    const [low, high] = own.map((end) => normalCdf((end - mean) / root[i][i]));
    const uniform = (point * Math.sqrt(PRIMES[i % PRIMES.length] * (1 + (i >> 3))) + 0.5) % 1;
    normals.push(normalQuantile(low + uniform * (high - low)));
    return mass * Math.max(high - low, 0);
  }, 1);
}

/** Under each drawn network, the targets' noises are as correlated as their residuals were. */
export function passingAll(answers, hidden, { noiseCorrelation }) {
  const dists = answers.map((answer) => answer.distribution(hidden));
  if (answers.length < 2) return dists[0]?.between(...answers[0].passing) ?? 1;
  const root = cholesky(
    answers.map((a) => answers.map((b) => noiseCorrelation[a.output][b.output])),
  );
  const count = (hidden.here ?? hidden).length;
  const ends = dists.map((dist, k) => {
    const [least, most] = answers[k].passing;
    return dist
      .byDraw(count)
      .map((own) => [own.below(least), own.atMost(most)].map(normalQuantile));
  });
  const masses = Array.from({ length: count * POINTS }, (_, point) =>
    boxMass(
      ends.map((own) => own[point % count]),
      root,
      point,
    ),
  );
  return total(masses) / masses.length;
}
