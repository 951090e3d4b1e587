import type { V1Secret } from '@kubernetes/client-node';
import { installedPlane, requireRecord } from '../engine/record.ts';
import { readKeys } from '../features/certificates/index.ts';
import { listMemberCredentials } from '../features/members/index.ts';
import type { KubeClient } from '../kube/client.ts';
import { decodeData, KINDS } from '../kube/objects.ts';
import { CATALOGUE } from '../model/catalogue.ts';
import { credentialsName, type PlaneId, planeObjectNames } from '../model/names.ts';
import type { Plane } from '../model/plane.ts';
import type { PlaneRecord } from '../model/record.ts';
import { certificatesIn, validityOf } from '../pki/certificates.ts';
import { AUTHORITIES, type AuthorityName, authoritiesOf, type Keyring, type Phase } from '../pki/keyring.ts';
import { kubeconfigPair } from '../pki/kubeconfig.ts';
import { parseCertificate } from '../pki/parsed.ts';

/** A certificate where it was found. */
export interface Found {
  readonly name: string;
  /** `external` ones are the user's to renew. A `retiring` authority is the one that a rotation will drop. */
  readonly role: 'authority' | 'retiring' | 'leaf' | 'external';
  readonly cert?: string;
  readonly note?: string;
}

export interface CertificateStatus extends Omit<Found, 'cert'> {
  readonly state: 'valid' | 'expiring' | 'expired' | 'missing';
  readonly subject?: string;
  readonly issuer?: string;
  readonly fingerprint?: string;
  readonly expiresAt?: Date;
  readonly renewAt?: Date;
}

export interface CertificateReport {
  /** No certificate that the plane needs is missing, expired or expiring. */
  readonly ok: boolean;
  readonly rotations: Readonly<Partial<Record<AuthorityName, Phase>>>;
  /** Only while rotations lead back to the old authorities. */
  readonly abandoning?: true;
  readonly certificates: readonly CertificateStatus[];
}

export interface ListOptions {
  /** A certificate is expiring when it has less than this left. Default: from its time of renewal. */
  readonly withinMs?: number;
  readonly now?: Date;
}

function authorities(keyring: Keyring): Found[] {
  return authoritiesOf(keyring).flatMap(([name, { cert, rotation }]): Found[] => {
    if (!rotation) return [{ name, role: 'authority', cert }];
    const [old, next] = rotation.phase === 'trusting' ? [cert, rotation.other.cert] : [rotation.other.cert, cert];
    return [
      { name, role: 'authority', cert: next },
      { name: `${name}/${rotation.abandoned ? 'abandoned' : 'old'}`, role: 'retiring', cert: old },
    ];
  });
}

async function filesOf(host: KubeClient, { namespace }: PlaneId, name: string): Promise<Record<string, string>> {
  return decodeData((await host.get<V1Secret>({ ...KINDS.secret, namespace, name }))?.data);
}

async function leavesIn(host: KubeClient, plane: Plane, holder: string, secret: string): Promise<Found[]> {
  const copies = [...AUTHORITIES, 'signing-ca'].map((name) => `${name}.crt`);
  const leaves = Object.entries(await filesOf(host, plane, secret))
    .filter(([file]) => file === 'kubeconfig' || (file.endsWith('.crt') && !copies.includes(file)))
    .map(([file, text]): Found => {
      const cert = file === 'kubeconfig' ? kubeconfigPair(text)?.cert : text;
      return { name: `${holder}/${file.replace(/\.crt$/, '')}`, role: 'leaf', cert };
    });
  return leaves.length > 0 ? leaves : [{ name: holder, role: 'leaf', note: `Secret ${secret} is gone or empty` }];
}

async function externalEtcd(host: KubeClient, plane: Plane): Promise<Found[]> {
  if (plane.datastore.type !== 'external') return [];
  const { secretName } = plane.datastore;
  const files = await filesOf(host, plane, secretName);
  const note = `yours to renew, in Secret ${secretName}`;
  return ['ca', 'tls'].map((file) => ({
    name: `external-etcd/${file}`,
    role: 'external',
    cert: files[`${file}.crt`],
    note,
  }));
}

async function memberCertificates(host: KubeClient, plane: PlaneId): Promise<Found[]> {
  return (await listMemberCredentials(host, plane)).map(({ member, component, certificate, unconfirmed }) => ({
    name: `${CATALOGUE[component].label}/${member}`,
    role: 'leaf',
    cert: certificate,
    note: unconfirmed && `may not be in use: ${unconfirmed}`,
  }));
}

async function inUse(host: KubeClient, plane: Plane, record: PlaneRecord): Promise<Found[]> {
  if (record.state !== 'installed') return [];
  const builtIn = plane.components.filter((component) => component.builtIn);
  const found = await Promise.all([
    leavesIn(host, plane, 'admin', planeObjectNames(plane).adminKubeconfig),
    ...builtIn.map((component) => leavesIn(host, plane, component.label, credentialsName(component))),
    plane.spec.monitoring?.enabled
      ? leavesIn(host, plane, 'monitoring', planeObjectNames(plane).monitoringCredentials)
      : [],
    externalEtcd(host, plane),
    memberCertificates(host, plane),
  ]);
  return found.flat();
}

function statusOf({ cert, ...found }: Found, { withinMs, now = new Date() }: ListOptions): CertificateStatus {
  const [first] = certificatesIn(cert);
  if (!first) return { ...found, state: 'missing' };
  const certificate = parseCertificate(first);
  const { expiresAt, renewAt } = validityOf(certificate);
  const isNear = withinMs === undefined ? renewAt <= now : expiresAt.getTime() - now.getTime() < withinMs;
  const oneLine = (name = ''): string => name.replaceAll('\n', ', ');
  return {
    ...found,
    state: expiresAt <= now ? 'expired' : isNear ? 'expiring' : 'valid',
    subject: oneLine(certificate.subject),
    issuer: oneLine(certificate.issuer),
    fingerprint: certificate.fingerprint256,
    expiresAt,
    renewAt,
  };
}

/** Every certificate of a plane. It needs nothing of the plane to be running. */
export async function listCertificates(
  host: KubeClient,
  id: PlaneId,
  options: ListOptions = {},
): Promise<CertificateReport> {
  const record = await requireRecord(host, id);
  const plane = installedPlane(id, record);
  const [keyring, used] = await Promise.all([readKeys(host, plane, record), inUse(host, plane, record)]);
  const certificates = [...(keyring ? authorities(keyring) : []), ...used].map((found) => statusOf(found, options));
  const phases = (keyring ? authoritiesOf(keyring) : []).flatMap(([name, { rotation }]) =>
    rotation ? [[name, rotation.phase]] : [],
  );
  return {
    ok: certificates.every(({ role, state }) => role === 'retiring' || state === 'valid'),
    rotations: Object.fromEntries(phases),
    ...(keyring && authoritiesOf(keyring).some(([, { rotation }]) => rotation?.abandoned) && { abandoning: true }),
    certificates,
  };
}
