// Times the commands that need no cluster, beside their peers. KCTL_BENCH_CHART names Karmada's chart for helm.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { controlPlane } from '../core/model/schema.ts';
import { type Command, execute, runScript } from '../sandbox/processes.ts';
import { KCTL, median, meterIn, ratioLine, secondsOf } from './measure.ts';

const ROUNDS = 15;
const folder = mkdtempSync(join(tmpdir(), 'kctl-bench-'));
// Node reads this file at every start, which would hide the differences.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

/** Median seconds of each command. They take turns, so that a busy moment hits all alike. */
async function race(commands: readonly Command[]): Promise<number[]> {
  const times = commands.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, command] of commands.entries())
      times[index]?.push(await secondsOf(() => execute(command, { env })));
  }
  return times.map(median);
}

async function compare(what: string, ours: Command, peer: Command, atMost: number): Promise<void> {
  const [own = 0, theirs = 0] = await race([ours, peer]);
  console.log(ratioLine(`${what} (${own.toFixed(3)} s, ${theirs.toFixed(3)} s)`, own / theirs, atMost));
}

/** The usual spec, times `scale`: each unit is seven components with a sidecar, ten variables and an override. */
function specFile(scale: number): string {
  const component = (index: number) => ({
    image: { repository: `registry.example.com/app-${index}`, tag: '1' },
    commonSettings: {
      env: Array.from({ length: 10 }, (_, n) => ({ name: `SETTING_${n}`, value: `${index}` })),
      sidecars: [{ name: 'logs', image: 'busybox:1.37' }],
    },
    overrides: { workload: { spec: { minReadySeconds: 5 } } },
  });
  const extraComponents = Object.fromEntries(Array.from({ length: 7 * scale }, (_, n) => [`app-${n}`, component(n)]));
  const file = join(folder, `${scale}.yaml`);
  writeFileSync(file, stringify(controlPlane({ extraComponents }), { aliasDuplicateObjects: false }));
  return file;
}

async function peakMebibytes(args: readonly string[]): Promise<number> {
  const meter = meterIn(mkdtempSync(join(folder, 'peak-')));
  await execute([...meter.node, KCTL[1], ...args], { env });
  return meter.read().peakMiB;
}

async function scaling(): Promise<void> {
  const runs = [1, 10, 100].map((scale) => ({ scale, args: ['render', '-f', specFile(scale)] }));
  const times = await race(runs.map(({ args }) => [...KCTL, ...args]));
  const memories = await Promise.all(runs.map(({ args }) => peakMebibytes(args)));
  for (const [index, { scale }] of runs.entries()) {
    const [time = 0, memory = 0, firstTime = 0, firstMemory = 0] = [
      times[index],
      memories[index],
      times[0],
      memories[0],
    ];
    console.log(ratioLine(`render, spec x${scale}, time (${time.toFixed(3)} s)`, time / firstTime, scale));
    console.log(ratioLine(`render, spec x${scale}, memory (${memory.toFixed(0)} MiB)`, memory / firstMemory, scale));
  }
}

await runScript(async () => {
  try {
    await compare('kctl --help against node -e 0', [...KCTL, '--help'], [process.execPath, '-e', '0'], 2);
    const chart = process.env.KCTL_BENCH_CHART;
    const hasHelm = await execute(['helm', 'version']).then(Boolean, () => false);
    if (chart && hasHelm) {
      const ours: Command = [...KCTL, 'render', '-f', 'examples/minimal.yaml'];
      await compare('kctl render against helm template', ours, ['helm', 'template', 'karmada', chart], 0.6);
    } else {
      console.log("helm template is left out: it needs helm on PATH, and Karmada's chart in KCTL_BENCH_CHART");
    }
    await scaling();
    return 0;
  } finally {
    rmSync(folder, { recursive: true });
  }
});
