import { parseControlPlane } from '../../core/model/input/parse.ts';
import type { PlaneId } from '../../core/model/names.ts';
import type { PlaneRecord } from '../../core/model/record.ts';
import type { Wording } from '../../core/model/remedy.ts';
import { worded } from '../../core/model/remedy.ts';
import { isAtRest } from '../../core/operations/at-rest.ts';
import type { Lease, Requeue } from '../../core/operations/cluster.ts';
import { KINDS } from '../../core/operations/cluster.ts';
import { BusyError, describeProblem, messageOf } from '../../core/operations/errors.ts';
import type { Installation, Reconciled } from '../../core/operations/install.ts';
import { install } from '../../core/operations/install.ts';
import type { DataStatus, Operation } from '../../core/operations/planes.ts';
import { inspectData, isOwnedByResource, planeLease, readRecord } from '../../core/operations/planes.ts';
import type { Change } from '../../core/operations/progress.ts';
import { orphanObjects } from '../../core/operations/remove.ts';
import { keepUp } from '../../core/operations/upkeep.ts';
import type { Verdict } from '../api/conditions.ts';
import { operatorWording } from '../remedies.ts';
import type { Context, Host, Reconciler } from '../runtime/reconciler.ts';
import {
  actionsOf,
  recordChanges,
  recordEvent,
  setFinalizer,
  verdictOf,
  writeStatus,
} from '../runtime/resource-writes.ts';
import { BackupScheduler } from './backups.ts';
import { checkpointOf, Evidence, inputsOf } from './checkpoint.ts';
import { checkClaim, ownerOf, ownerReferenceTo, TAKE_OVER } from './claim.ts';
import { Detached } from './detached.ts';
import { EtcdWatcher } from './etcd-watcher.ts';
import { finalize } from './finalize.ts';
import { lingering } from './linger.ts';
import { Pacer } from './pacer.ts';
import { copyReferences, followReferences } from './references.ts';
import type { PlaneResource, PlaneStatusFields } from './resource.ts';
import { fillFromArchive } from './restore-from.ts';
import { dataVerdict, overallVerdict, progressVerdict, readyVerdict } from './verdicts.ts';
import type { Observed } from './watcher.ts';
import { PlaneWatcher } from './watcher.ts';

const AT_ONCE: Requeue = { afterMs: 0, priority: 'change' };

/** What one reconcile gathers for its last act, the status. */
interface Pass {
  readonly resource: PlaneResource;
  readonly context: Context;
  readonly changes: Change[];
  readonly fields: PlaneStatusFields;
  readonly isResync: boolean;
  host?: Host;
  /** The checkpoint stands, so there is no run. */
  atRest?: { readonly record: PlaneRecord; readonly until: number };
  /** What the run began with, unless a step has warned of something that may pass. See {@link inputsOf}. */
  inputs?: string;
  /** The resource's spec has passed its checks, and the steps have begun. */
  accepted?: boolean;
  reconciled?: Reconciled;
  data?: DataStatus;
}

/** Gives one `ControlPlane` to the engine, and its answer to the resource's status. */
export class PlaneReconciler implements Reconciler<PlaneResource> {
  readonly #lease: Lease;
  readonly #pacer = new Pacer();
  readonly #backups = new BackupScheduler();
  readonly #detached = new Detached();
  readonly #watcher: PlaneWatcher;
  readonly #etcd: EtcdWatcher;
  readonly #wording: Wording;
  #evidence = new Evidence();
  /** The generation for which the plane's objects are known to have no owner reference. */
  #disownedAt?: number;

  constructor(readonly id: PlaneId) {
    this.#lease = planeLease(id);
    this.#wording = operatorWording(id);
    this.#watcher = new PlaneWatcher(id);
    this.#etcd = new EtcdWatcher(id);
  }

  async reconcile(resource: PlaneResource, context: Context): Promise<Requeue | undefined> {
    const deleting = !!resource.metadata.deletionTimestamp;
    if (!deleting && !(await setFinalizer(context, resource, true))) return AT_ONCE;
    this.#detached.keepFor(resource);
    const isResync = this.#pacer.startPass(context.settings.resyncMs);
    if (isResync) this.#evidence = new Evidence();
    const fields = { operatorLease: context.settings.lease };
    const pass: Pass = { resource, context, isResync, changes: [], fields };
    const failures: unknown[] = [];
    const fail = (error: unknown): undefined => void failures.push(error);
    const outcome = await (deleting ? this.#finalize(pass) : this.#apply(pass)).catch(fail);
    if (!deleting && failures.length > 0 && !(failures[0] instanceof BusyError)) await this.#keepUp(pass);
    await recordChanges(context, resource, pass.changes);
    if (deleting && !outcome && failures.length === 0) {
      return (await setFinalizer(context, resource, false)) ? undefined : AT_ONCE;
    }
    // Health is reported even when the spec could not be acted on.
    const seen = await this.#observe(pass).catch(fail);
    const verdict = failures.length > 0 ? verdictOf(failures[0], this.#wording) : outcome;
    const shown = dataVerdict(pass.data) ?? this.#etcd.judge(overallVerdict(resource, verdict, seen?.faults));
    const backups = await this.#backups.look({ ...pass, record: seen?.record, isReady: shown.state === 'ready' });
    const checkpoint = this.#checkpoint(pass, shown);
    const status = { components: undefined, ...seen?.fields, ...pass.fields, backup: backups.status, checkpoint };
    const aspects = [...(shown.aspects ?? []), ...(backups.aspects ?? [])];
    await writeStatus(context, resource, { ...shown, aspects }, status);
    this.#watcher.publish(shown.state === 'ready', resource.status);
    if (verdict?.reason === 'Retrying') throw failures[0];
    const current = verdict?.reason === 'Busy' ? verdict : shown;
    const hasChanged = pass.changes.length > 0;
    const dueAt = [this.#watcher.renewAt, this.#etcd.lookAt, pass.atRest?.until];
    return backups.sooner(this.#pacer.next(current, pass.reconciled, hasChanged, ...dueAt));
  }

  close(): void {
    for (const part of [this.#watcher, this.#etcd, this.#backups, this.#detached]) part.close();
  }

  #operation(pass: Pass, host: Host): Operation {
    const { context, changes } = pass;
    const observer = {
      change: (change: Change) => changes.push(change),
      note: (text: string) => {
        context.log.info(text);
        this.#etcd.note(text);
      },
      steps() {
        pass.accepted = true;
      },
    };
    return { host: host.client, id: this.id, wait: false, signal: context.signal, lease: this.#lease, observer };
  }

  #finalize(pass: Pass): Promise<Verdict | undefined> {
    return finalize(pass.resource, pass.context, (host) => {
      pass.host = host;
      return this.#operation(pass, host);
    });
  }

  /** No verdict for a suspended plane, which is judged by its health alone. */
  async #apply(pass: Pass): Promise<Verdict | undefined> {
    const { resource, context, fields } = pass;
    const { spec, status, metadata } = resource;
    const host = await context.hostOf(this.id, spec);
    pass.host = host;
    // A deletion in the foreground takes the dependants at once, whatever the finalizer would do.
    const outlivesResource = spec?.suspend || spec?.deletionPolicy === 'Orphan';
    if (outlivesResource && !host.remote && this.#disownedAt !== metadata.generation && !checkpointOf(resource)) {
      await orphanObjects(host.client, this.id, metadata.uid);
      this.#disownedAt = metadata.generation;
    }
    let evidence = this.#evidence;
    this.#evidence = new Evidence();
    if (spec?.suspend) return undefined;

    const parsed = parseControlPlane(resource);
    followReferences(parsed, context);
    pass.inputs = inputsOf(resource, context);
    const record = await readRecord(host.client, this.id);
    if (record && (await this.#rest(pass, host, record))) {
      this.#evidence = evidence;
      return readyVerdict(record);
    }
    // The host is as it was, so the change is inside the plane, where earlier work then proves nothing.
    if (pass.inputs && pass.inputs === checkpointOf(resource)?.inputs) evidence = new Evidence();
    const attachments = await copyReferences(parsed, context, host);
    const takeOver = await checkClaim(resource, host, record);
    const warnings: string[] = [];
    const operation = this.#operation(pass, host);
    const request: Installation = {
      ...operation,
      observer: {
        ...operation.observer,
        ensured: (where, live) => evidence.add(where, live),
        warning: (problem) => {
          warnings.push(describeProblem(problem, this.#wording));
          if (pass.accepted) pass.inputs = undefined;
        },
      },
      owner: ownerOf(resource, host),
      takeOver,
      desired: () => ({ resource: parsed, attachments }),
      ownerReference: host.remote || outlivesResource ? undefined : ownerReferenceTo(resource),
      knownRelease: status?.release,
      inHostNetwork: host.inHostNetwork,
      doneWork: evidence.doneWork,
      actions: actionsOf(resource),
      downloads: context.settings.downloads,
      linger: status?.version ? undefined : lingering(context, pass.changes),
      detach: (work) => this.#detached.run(work, resource, context, host),
    };
    await fillFromArchive(request, parsed.spec, record, context, host);
    pass.reconciled = await install(request);
    evidence.doneWork = pass.reconciled.doneWork;
    if (evidence.doneWork) this.#evidence = evidence;
    fields.warnings = warnings.length > 0 ? warnings : undefined;
    if (pass.reconciled.state === 'done') fields.version = pass.reconciled.record.release.karmada;
    for (const message of warnings.filter((warning) => !status?.warnings?.includes(warning))) {
      await recordEvent(context, resource, { type: 'Warning', reason: 'SpecWarning', message });
    }
    return progressVerdict(pass.reconciled);
  }

  /** Whether the status's checkpoint stands. Whatever keeps that from being known is for a run to report. */
  async #rest(pass: Pass, host: Host, record: PlaneRecord): Promise<boolean> {
    const { resource, context, isResync, inputs } = pass;
    const checkpoint = checkpointOf(resource);
    if (!checkpoint || inputs !== checkpoint.inputs) return false;
    const { components } = resource.status ?? {};
    const [isUnchanged] = await Promise.all([
      isAtRest(this.#operation(pass, host), record, checkpoint).catch(() => false),
      this.#etcd.look({ resource, context, host: host.client, record, components, isResync }),
    ]);
    if (isUnchanged && !this.#etcd.needsRun) pass.atRest = { record, until: checkpoint.until };
    return !!pass.atRest;
  }

  /** A finished run leaves a new one, unless the host has changed meanwhile: the watches then ask for another. */
  #checkpoint({ resource, context, atRest, inputs, reconciled, changes }: Pass, shown: Verdict): string | undefined {
    if (atRest) return resource.status?.checkpoint;
    if (shown.reason !== 'Ready' || reconciled?.state !== 'done') return undefined;
    if (changes.some(({ where }) => where === 'host') || !inputs || inputs !== inputsOf(resource, context))
      return undefined;
    return this.#evidence.checkpoint(inputs, context.settings.resyncMs, this.#watcher.renewAt);
  }

  /** A bad edit must not let certificates run out. The status keeps telling of that edit, so a fault here is logged. */
  async #keepUp(pass: Pass): Promise<void> {
    const { resource, context, host, accepted } = pass;
    const { spec, metadata } = resource;
    if (!host || accepted || spec?.suspend) return;
    const request = {
      ...this.#operation(pass, host),
      ownerReference: host.remote || spec?.deletionPolicy === 'Orphan' ? undefined : ownerReferenceTo(resource),
      inHostNetwork: host.inHostNetwork,
      actions: actionsOf(resource),
    };
    pass.reconciled = await keepUp(request, metadata.uid).catch((error) => {
      context.log.warn({ error: messageOf(error) }, 'cannot keep the plane at its stored spec');
      return undefined;
    });
  }

  /** The plane as its host shows it now. Nothing, unless the plane is this resource's. */
  async #observe(pass: Pass): Promise<Observed & { record?: PlaneRecord }> {
    const { resource, context, host, reconciled, changes, isResync, atRest } = pass;
    if (atRest) return { record: atRest.record, faults: [], fields: { components: resource.status?.components } };
    const record = reconciled?.record ?? (host && (await readRecord(host.client, this.id)));
    if (!host || !record || !isOwnedByResource(record, resource.metadata.uid)) return { fields: {} };
    const certificatesChanged = changes.some(({ ref }) => ref.kind === KINDS.secret.kind);
    const seen = await this.#watcher.read(host.client, record, isResync || certificatesChanged);
    await this.#etcd.look({ resource, context, host: host.client, record, isResync, ...seen.fields });
    // A run checks the data itself. Without one, as for a suspended plane, ready pods would be all that is known.
    const isServed = seen.fields.components?.some(
      ({ name, readyReplicas }) => name === 'apiServer' && readyReplicas > 0,
    );
    if (!reconciled && (isServed || record.dataFault) && !resource.metadata.deletionTimestamp) {
      const { client, inHostNetwork } = host;
      const data = await inspectData({ host: client, id: this.id, signal: context.signal, inHostNetwork }, record);
      pass.data = worded(data, this.#wording);
    }
    const lastTakeOver = actionsOf(resource)[TAKE_OVER] ?? resource.status?.lastTakeOver;
    return { ...seen, record, fields: { ...seen.fields, lastTakeOver } };
  }
}
