import { createHash } from 'node:crypto';
import { FailedError, RefusedError, TimeoutError } from '../../engine/errors.ts';
import { KubeClient } from '../../kube/client.ts';
import { ApiError, ConnectionError, hasStatus } from '../../kube/errors.ts';
import { withTimeLimit } from '../../kube/signals.ts';
import { type Connection, readBody, send } from '../../kube/transport.ts';
import type { PlaneId } from '../../model/names.ts';
import { etcdPodName } from '../../model/names.ts';
import { issue } from '../../pki/certificates.ts';
import type { Keyring } from '../../pki/keyring.ts';
import { tunnel } from '../endpoint/index.ts';
import { type SnapshotPart, streamSnapshot } from './snapshot-stream.ts';

/** The gateway writes 64-bit numbers as strings, and leaves out whatever is zero, false or empty. */
export interface EtcdMember {
  readonly ID: string;
  /** Absent until the member has started. */
  readonly name?: string;
  readonly peerURLs: readonly string[];
  readonly clientURLs?: readonly string[];
  readonly isLearner?: boolean;
}

export interface EtcdAlarm {
  readonly memberID: string;
  /** `NOSPACE` or `CORRUPT`. */
  readonly alarm: string;
}

export interface EtcdStatus {
  readonly header: { readonly member_id: string; readonly revision?: string };
  readonly version: string;
  readonly leader?: string;
  readonly dbSize?: string;
  readonly dbSizeInUse?: string;
  readonly isLearner?: boolean;
  /** Among them the alarms, each as `memberID:1 alarm:NOSPACE`. */
  readonly errors?: readonly string[];
}

export interface Snapshot {
  readonly size: number;
  /** What `etcdctl snapshot save` writes: the database, then its SHA-256. It fails unless the two agree. */
  readonly content: AsyncIterable<Buffer>;
}

interface SnapshotMessage {
  readonly result?: { readonly remaining_bytes?: string; readonly blob?: string };
  readonly error?: { readonly message?: string };
}

const CLIENT_PORT = 2379;
const CERTIFICATE_LIFETIME_MS = 3_600_000;
const DIGEST_BYTES = 32;
/** A slow reader of the snapshot makes the connection idle too. */
const SNAPSHOT_IDLE_MS = 300_000;

/** A member says nothing while it rewrites or compacts its database. */
const REWRITE_IDLE_MS = 1_800_000;

/** Whether etcd itself refused the call, as it does while a change of members is not safe yet. */
export const saidNo = (error: unknown): error is ApiError =>
  error instanceof ApiError && /^(rpc error: .*)?etcdserver: /.test(error.message);

/** In gRPC where the connection allows that. It reads no further than its consumer, which `readline` does. */
async function* snapshotParts(connection: Connection, signal?: AbortSignal): AsyncGenerator<SnapshotPart> {
  if (connection.openHttp2) return yield* streamSnapshot(await connection.openHttp2(), SNAPSHOT_IDLE_MS, signal);
  const request = { path: '/v3/maintenance/snapshot', body: {}, idleTimeoutMs: SNAPSHOT_IDLE_MS, signal };
  let rest = '';
  for await (const text of (await send(connection, { method: 'POST', ...request })).setEncoding('latin1')) {
    const lines = text.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) {
      const { result, error }: SnapshotMessage = JSON.parse(line);
      if (!result) throw new Error(error?.message);
      yield { blob: Buffer.from(result.blob ?? '', 'base64'), remaining: +(result.remaining_bytes ?? 0) };
    }
  }
}

/** Calls to one member of a plane's etcd, as JSON. Nothing is sent twice. */
export class Gateway {
  constructor(
    readonly pod: string,
    readonly connection: Connection,
    readonly signal?: AbortSignal,
  ) {}

  status(): Promise<EtcdStatus> {
    return this.call('maintenance/status');
  }

  /** Makes the calls, and gives them up after this time. */
  within<T>(ms: number, calls: (member: Gateway) => Promise<T>): Promise<T> {
    const reason = new TimeoutError(`no answer within ${ms / 1000} s`);
    return withTimeLimit({ ms, reason, signal: this.signal }, (signal) =>
      calls(new Gateway(this.pod, this.connection, signal)),
    );
  }

  /** In bytes. Before 3.6, only the metrics tell it. */
  async quota(): Promise<number | undefined> {
    const { connection, signal } = this;
    const response = await send(connection, { method: 'GET', path: '/metrics', accept: 'text/plain', signal });
    const metrics = await readBody(response, connection.server, signal);
    const bytes = Number(/^etcd_server_quota_backend_bytes (\S+)$/m.exec(metrics)?.[1]);
    return bytes > 0 ? bytes : undefined;
  }

  async disarm(alarm: EtcdAlarm): Promise<void> {
    await this.call('maintenance/alarm', { action: 'DEACTIVATE', ...alarm });
  }

  /** Drops the history before a revision, on every member. False when that had been done. */
  async compact(revision: string): Promise<boolean> {
    try {
      await this.call('kv/compaction', { revision, physical: true }, REWRITE_IDLE_MS);
      return true;
    } catch (error) {
      if (saidNo(error) && error.message.includes('has been compacted')) return false;
      throw error;
    }
  }

  /** The member serves nobody until this is over. */
  async defragment(): Promise<void> {
    await this.call('maintenance/defragment', {}, REWRITE_IDLE_MS);
  }

  /** Succeeds only on a voting member that has a quorum and has applied every committed change. */
  async catchUp(): Promise<void> {
    await this.call('kv/range', { key: btoa('health'), count_only: true });
  }

  /** The value of a key as this member has it, with or without a quorum. Each byte is one character. */
  async readLocal(key: string): Promise<string | undefined> {
    const body = { key: Buffer.from(key).toString('base64'), serializable: true };
    const [found] = (await this.call<{ kvs?: { value?: string }[] }>('kv/range', body)).kvs ?? [];
    return found && atob(found.value ?? '');
  }

  async members(): Promise<readonly EtcdMember[]> {
    // Before 3.5, a member lists what it happens to know.
    await this.catchUp();
    return (await this.call<{ members: EtcdMember[] }>('cluster/member/list')).members;
  }

  async addLearner(peerUrl: string): Promise<void> {
    await this.call('cluster/member/add', { peerURLs: [peerUrl], isLearner: true });
  }

  async setPeerUrl({ ID }: EtcdMember, peerUrl: string): Promise<void> {
    await this.call('cluster/member/update', { ID, peerURLs: [peerUrl] });
  }

  async promote({ ID }: EtcdMember): Promise<void> {
    await this.call('cluster/member/promote', { ID });
  }

  async remove({ ID }: EtcdMember): Promise<void> {
    await this.call('cluster/member/remove', { ID });
  }

  /** Only the leader takes this call. */
  async handLeadTo(targetID: string): Promise<void> {
    await this.call('maintenance/transfer-leadership', { targetID });
  }

  /** The data as it is when this resolves, however long the content takes to read. */
  async snapshot(): Promise<Snapshot> {
    const { connection, signal, pod } = this;
    const messages = snapshotParts(connection, signal);
    const broken = (cause: string): Error => new FailedError(`the snapshot from pod ${pod} broke off: ${cause}`);
    const next = async (): Promise<SnapshotPart> => {
      const { value } = await messages.next().catch((error) => {
        signal?.throwIfAborted();
        throw broken(error.message);
      });
      if (!value) throw broken('it ends too early');
      return value;
    };
    let part = await next();
    const size = part.blob.length + part.remaining + DIGEST_BYTES;
    async function* content(): AsyncGenerator<Buffer> {
      const hash = createHash('sha256');
      for (let left = size; left > DIGEST_BYTES; part = await next()) {
        hash.update(part.blob);
        left -= part.blob.length;
        yield part.blob;
      }
      if (!hash.digest().equals(part.blob)) throw broken('it does not match its checksum');
      yield part.blob;
    }
    return { size, content: content() };
  }

  /** Any call of etcd's API, by its path after /v3. */
  async call<T>(path: string, body: object = {}, idleTimeoutMs?: number): Promise<T> {
    const client = new KubeClient(this.connection, { signal: this.signal, retries: 0 });
    try {
      return await client.request<T>({ method: 'POST', path: `/v3/${path}`, body, idleTimeoutMs });
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
      if (hasStatus(error.cause, 403)) throw new RefusedError(`cannot reach etcd: ${error.cause.message}`);
      throw new ConnectionError(`etcd in pod ${this.pod}`, error.cause as Error);
    }
  }
}

/** The way to the member with an ordinal. */
export type Gateways = (ordinal: number) => Gateway;

/** Gives the work a way to each member by its ordinal, through the host and with a certificate that is stored nowhere. */
export async function withEtcd<T>(
  host: KubeClient,
  plane: PlaneId,
  keyring: Keyring,
  work: (gateway: Gateways) => Promise<T>,
): Promise<T> {
  const authority = keyring.authorities['etcd-ca'];
  if (!authority) throw new Error("the plane's keys hold no etcd-ca");
  const terms = { keyType: 'ECDSA-P256', lifetimeMs: CERTIFICATE_LIFETIME_MS, now: new Date() } as const;
  const pair = await issue({ commonName: 'kctl', usages: ['clientAuth'] }, authority, terms);
  const identity = { ...pair, ca: authority.trusted };
  const opened = new Map<number, Gateway>();
  try {
    return await work((ordinal) => {
      const pod = etcdPodName(plane, ordinal);
      const target = { namespace: plane.namespace, port: CLIENT_PORT, choosePod: async () => pod };
      const gateway = opened.get(ordinal) ?? new Gateway(pod, tunnel(host, target, identity), host.options.signal);
      opened.set(ordinal, gateway);
      return gateway;
    });
  } finally {
    for (const { connection } of opened.values()) connection.close();
  }
}
