// Measures one operator with fleets of several sizes. docs/operator-scale.md says what is real and what is simulated.
import { cpus, loadavg } from 'node:os';
import { InvalidArgumentError, program } from 'commander';
import { runIn, sharesOurNetwork } from '../sandbox/enter.ts';
import { scriptCommand, throwawayFolder, withSandbox } from '../sandbox/lifecycle.ts';
import { runScript } from '../sandbox/processes.ts';
import { runningSandbox, type Sandbox } from '../sandbox/state.ts';
import { type Figures, measureFleet } from './fleet/measure.ts';

function sizes(text: string): number[] {
  if (!/^[1-9]\d*(,[1-9]\d*)*$/.test(text)) throw new InvalidArgumentError('Use numbers, such as 10,100.');
  return text.split(',').map(Number);
}

async function report(sandbox: Sandbox, { planes, crds }: { planes: number[]; crds?: string }): Promise<number> {
  const load = loadavg()[0]?.toFixed(1);
  const columns: Figures[] = [];
  const { KCTL_BENCH_BASELINE } = process.env;
  const builds = KCTL_BENCH_BASELINE ? [undefined, KCTL_BENCH_BASELINE] : [undefined];
  const fleets = planes.flatMap((count) => builds.map((baseline) => ({ count, bundle: crds, baseline })));
  for (const fleet of fleets) columns.push(await measureFleet(sandbox, fleet));
  const titles = fleets.map(({ count, baseline }) => `${count}${baseline ? ', baseline' : ''}`);
  console.log(`${cpus().length} x ${cpus()[0]?.model}, load ${load} at the start, Node ${process.version}`);
  console.log(crds ? "Each plane has the given bundle's CRDs" : 'The planes have no CRDs; give them some with --crds');
  const rows = Object.keys(columns[0] ?? {}).map((name) => [name, ...columns.map((figures) => figures[name])]);
  for (const row of [['Planes', ...titles], ['---', ...titles.map(() => '---:')], ...rows])
    console.log(`| ${row.join(' | ')} |`);
  return 0;
}

await runScript(async () => {
  program
    .name('npm run bench:fleet --')
    .option('--planes <numbers>', 'the sizes of the fleets', sizes, [10, 100, 1000])
    .option('--crds <file>', "a Karmada release's crds.tar.gz, for every plane")
    .parse();
  const running = process.env.KCTL_SANDBOX_DIR ? runningSandbox() : undefined;
  if (running && sharesOurNetwork(running)) return report(running, program.opts());
  const again = (sandbox: Sandbox) => runIn(sandbox, scriptCommand(import.meta.url, ...process.argv.slice(2)));
  return running ? again(running) : withSandbox(throwawayFolder(), {}, again);
});
