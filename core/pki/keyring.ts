import { randomUUID } from 'node:crypto';
import { KEYS_FORMAT } from '../model/names.ts';
import type { Plane } from '../model/plane.ts';
import { wantsEncryption } from '../model/security.ts';
import { createAuthority, type Pair } from './certificates.ts';
import { dropOtherKeys, type Encryption, parseEncryption, spreadNewKey, startRewriting } from './encryption.ts';
import { generateKey } from './keys.ts';
import { parseCertificate, parsePrivateKey } from './parsed.ts';
import { TOKEN_KEY_PHASES, type TokenKey } from './service-account.ts';

/** Each authority by the name that its files have. */
export const AUTHORITIES = ['ca', 'etcd-ca', 'front-proxy-ca'] as const;
export type AuthorityName = (typeof AUTHORITIES)[number];

/** `rotation.ts` says what each means. */
export const PHASES = ['trusting', 'reissuing', 'reissued', 'dropping', 'replacing'] as const;
export type Phase = (typeof PHASES)[number];

export interface Rotation {
  readonly phase: Phase;
  /** The authority that does not sign: the new one while `trusting` and once abandoned, else the old one. */
  readonly other: Pair;
  /** The new authority, certified by the old one. */
  readonly bridge?: string;
  /** It leads back to the old authority. */
  readonly abandoned?: boolean;
}

/** The pair is the one that signs. */
export interface Authority extends Pair {
  readonly rotation?: Rotation;
  /** The certificates that are trusted in this role: its own and, while it is being replaced, the other's. */
  readonly trusted: string;
}

/** The keys that cannot be made again. Everything else is issued from them. */
export interface Keyring {
  /** Also written into the plane's data, so that data and keys can be told to belong together. */
  readonly id: string;
  /** There is no `etcd-ca` with an external datastore. */
  readonly authorities: Readonly<Partial<Record<AuthorityName, Authority>> & { ca: Authority }>;
  readonly serviceAccount: TokenKey;
  /** Absent while no stored data is encrypted with a key of kctl's. */
  readonly encryption?: Encryption;
  /** Names the last request to renew every leaf. */
  readonly renewal?: string;
}

export function authoritiesOf({ authorities }: Keyring): [AuthorityName, Authority][] {
  return AUTHORITIES.flatMap((name) => (authorities[name] ? [[name, authorities[name]]] : []));
}

export function authorityOf({ cert, key }: Pair, rotation?: Rotation): Authority {
  if (!rotation) return { cert, key, trusted: cert };
  const { phase, other, abandoned } = rotation;
  // The old one comes first throughout, so that the change of signer leaves every bundle as it is.
  const both = phase === 'trusting' || abandoned ? cert + other.cert : other.cert + cert;
  return { cert, key, rotation, trusted: phase === 'dropping' || phase === 'replacing' ? cert : both };
}

/** The mark of an abandoned rotation names its authority, as a kctl that knows no such mark leaves it behind. */
const fingerprintOf = ({ cert }: Pair): string => parseCertificate(cert).fingerprint256;

/** Every file that an authority may have in the keys' Secret, with `undefined` for those that it lacks. */
export function authorityFiles(
  name: AuthorityName,
  { cert, key, rotation }: Authority,
): Record<string, string | undefined> {
  return {
    [`${name}.crt`]: cert,
    [`${name}.key`]: key,
    [`${name}.phase`]: rotation?.phase,
    [`${name}.other.crt`]: rotation?.other.cert,
    [`${name}.other.key`]: rotation?.other.key,
    [`${name}.bridge.crt`]: rotation?.bridge,
    [`${name}.abandoned`]: rotation?.abandoned ? fingerprintOf(rotation.other) : undefined,
  };
}

/** The keys that are no authority's. */
export type PlainKeys = Pick<Keyring, 'serviceAccount' | 'encryption'>;

/** Every file that these may have in the keys' Secret, with `undefined` for those that they lack. */
export function plainKeyFiles({
  serviceAccount: { key, rotation },
  encryption,
}: PlainKeys): Record<string, string | undefined> {
  return {
    'service-account.key': key,
    'service-account.phase': rotation?.phase,
    'service-account.other.key': rotation?.other,
    'encryption.json': encryption && JSON.stringify(encryption),
  };
}

/**
 * The oldest format that holds these files. A kctl that knows only the first would start the API server without keys
 * that tokens or data depend on, so it has to refuse the plane for as long as there are such keys.
 */
export const formatOf = (files: Readonly<Record<string, string | undefined>>): number =>
  files['service-account.phase'] || files['encryption.json'] ? KEYS_FORMAT : 1;

/** No server has run without the first key, so it needs no spreading. Only adopted data has to be written again. */
function firstEncryption({ spec }: Plane): Encryption | undefined {
  const rewriting = startRewriting(spreadNewKey());
  return spec.datastore?.adopt ? rewriting : dropOtherKeys(rewriting);
}

/** The files of a new keyring, as its Secret holds them. */
export async function createKeyringFiles(plane: Plane, now: Date, ownCa?: Pair): Promise<Record<string, string>> {
  const terms = { keyType: plane.pki.keyType, lifetimeMs: plane.pki.caLifetimeMs, now };
  const names = AUTHORITIES.filter((name) => name !== 'etcd-ca' || plane.datastore.type !== 'external');
  const files: Record<string, string> = { id: randomUUID(), 'service-account.key': await generateKey(terms.keyType) };
  if (wantsEncryption(plane.spec)) files['encryption.json'] = JSON.stringify(firstEncryption(plane));
  for (const name of names) {
    const { cert, key } = name === 'ca' && ownCa ? ownCa : await createAuthority(`karmada-${name}`, terms);
    Object.assign(files, { [`${name}.crt`]: cert, [`${name}.key`]: key });
  }
  return files;
}

/** @throws Error that names the first file that is missing or damaged. */
export function readKeyring(files: Readonly<Record<string, string>>, plane: Pick<Plane, 'datastore'>): Keyring {
  const file = <T>(name: string, parse: (text: string) => T): T => {
    if (!files[name]) throw new Error(`${name} is missing`);
    try {
      return parse(files[name]);
    } catch {
      throw new Error(`${name} is damaged`);
    }
  };
  const pair = (name: string): Pair => {
    const certificate = file(`${name}.crt`, parseCertificate);
    if (!certificate.checkPrivateKey(file(`${name}.key`, parsePrivateKey))) {
      throw new Error(`${name}.key does not belong to ${name}.crt`);
    }
    return { cert: certificate.toString(), key: file(`${name}.key`, String) };
  };
  const authority = (name: AuthorityName): Authority => {
    if (!files[`${name}.phase`] && !files[`${name}.other.crt`]) return authorityOf(pair(name));
    const phase = PHASES.find((known) => known === files[`${name}.phase`]);
    if (!phase) throw new Error(`${name}.phase is damaged`);
    const other = pair(`${name}.other`);
    const abandoned = files[`${name}.abandoned`] === fingerprintOf(other);
    return authorityOf(pair(name), { phase, other, bridge: files[`${name}.bridge.crt`], abandoned });
  };
  const privateKey = (name: string): string => file(name, (text) => parsePrivateKey(text) && text);
  const serviceAccount = (): TokenKey => {
    const key = privateKey('service-account.key');
    if (!files['service-account.phase'] && !files['service-account.other.key']) return { key };
    const phase = TOKEN_KEY_PHASES.find((known) => known === files['service-account.phase']);
    if (!phase) throw new Error('service-account.phase is damaged');
    return { key, rotation: { phase, other: privateKey('service-account.other.key') } };
  };
  return {
    serviceAccount: serviceAccount(),
    id: file('id', String),
    ...('encryption.json' in files && { encryption: file('encryption.json', parseEncryption) }),
    authorities: {
      ca: authority('ca'),
      'front-proxy-ca': authority('front-proxy-ca'),
      ...(plane.datastore.type !== 'external' && { 'etcd-ca': authority('etcd-ca') }),
    },
  };
}
