import { readFileSync } from 'node:fs';
import { freePort } from '../../sandbox/network.ts';
import { type Daemon, startDaemon, waitFor } from '../../sandbox/processes.ts';

/** The operator's own account of itself, but for memory, which is the kernel's. */
export interface Sample {
  readonly cpuSeconds: number;
  readonly requests: number;
  readonly writes: number;
  readonly reconciles: number;
  readonly errors: number;
  /** Keys that are queued or running. */
  readonly busy: number;
  readonly readyPlanes: number;
  readonly residentMiB: number;
  readonly peakMiB: number;
}

export interface OperatorProcess extends Daemon {
  sample(): Promise<Sample>;
}

export async function startOperator(program: string, kubeconfig: string, logFolder: string): Promise<OperatorProcess> {
  const address = `127.0.0.1:${await freePort('127.0.0.1')}`;
  // No resync falls into a measurement. A restart shows what one costs.
  const flags = ['--metrics-bind-address', address, '--health-probe-bind-address', '0', '--resync', '24h'];
  const command = [process.execPath, program, 'operator', 'run', '--kubeconfig', kubeconfig, ...flags] as const;
  const daemon = startDaemon(command, logFolder, { PATH: process.env.PATH }, 'operator');
  async function sample(): Promise<Sample> {
    daemon.assertRunning();
    const lines = (await (await fetch(`http://${address}/metrics`)).text()).split('\n');
    const sum = (series: RegExp): number =>
      lines.filter((line) => series.test(line)).reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
    const status = readFileSync(`/proc/${daemon.pid}/status`, 'utf8');
    const mebibytes = (field: string): number => Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) / 1024;
    return {
      cpuSeconds: sum(/^process_cpu_seconds_total/),
      requests: sum(/^rest_client_requests_total/),
      writes: sum(/^rest_client_requests_total.*method="(?!GET)/),
      reconciles: sum(/^controller_runtime_reconcile_total/),
      errors: sum(/^controller_runtime_reconcile_errors_total/),
      busy: sum(/^(workqueue_depth|controller_runtime_active_workers)/),
      readyPlanes: sum(/^kctl_control_plane_ready/),
      residentMiB: mebibytes('VmRSS'),
      peakMiB: mebibytes('VmHWM'),
    };
  }
  await waitFor('the operator', sample, daemon.assertRunning);
  return { ...daemon, sample };
}
