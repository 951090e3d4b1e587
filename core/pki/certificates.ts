import { createHash, randomBytes, type X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { KeyType } from '../model/schema.ts';
import { canonicalHosts } from './hosts.ts';
import { generateKey, keyTypeOf, publicKeyPem, signerOf } from './keys.ts';
import { parseCertificate, parsePrivateKey } from './parsed.ts';
import { decodeCertificate, loadX509 } from './x509.ts';

/** A certificate and its private key, as PEM text. */
export interface Pair {
  readonly cert: string;
  readonly key: string;
}

export interface Profile {
  readonly commonName: string;
  /** To Kubernetes, the user's groups. */
  readonly organization?: string | readonly string[];
  readonly usages: readonly ('serverAuth' | 'clientAuth')[];
  readonly hosts?: readonly string[];
}

export interface Terms {
  readonly keyType: KeyType;
  readonly lifetimeMs: number;
  readonly now: Date;
  /** Names the last request to renew everything. A leaf that was not issued under it is no longer current. */
  readonly renewal?: string;
}

/** A new certificate is valid from this long ago, so that a node whose clock is behind takes it. */
const BACKDATE_MS = 5 * 60_000;
const AUTHORITY_NOTICE_MS = 365 * 86_400_000;

/** A serial number starts with a digest of the renewal, so that telling old leaves from new ones needs no clock. */
function serialPrefix(renewal?: string): string {
  return renewal === undefined ? '1' : `1${createHash('sha256').update(renewal).digest('hex').slice(0, 9)}`;
}

const newSerial = (renewal?: string): string =>
  `${serialPrefix(renewal)}${randomBytes(20).toString('hex')}`.slice(0, 38);

const organizationsOf = ({ organization = [] }: Profile): readonly string[] => [organization].flat();

/** The library reads quotes, backslashes and a leading `#` in plain text as syntax. */
const nameValue = (text: string) => (/^[\w:.-]+$/.test(text) ? text : { utf8String: text });

async function sign(profile: Profile, { keyType, lifetimeMs, now, renewal }: Terms, issuer?: Pair): Promise<Pair> {
  const x509 = await loadX509();
  const key = await generateKey(keyType);
  const publicKey = new x509.PublicKey(publicKeyPem(key));
  const parent = issuer && (await decodeCertificate(issuer.cert));
  const subject = new x509.Name([
    ...organizationsOf(profile).map((name) => ({ O: [nameValue(name)] })),
    { CN: [nameValue(profile.commonName)] },
  ]);
  const hosts = canonicalHosts(profile.hosts ?? []).map(
    (value) => ({ type: isIP(value) ? 'ip' : 'dns', value }) as const,
  );
  const { digitalSignature, keyEncipherment, keyCertSign, cRLSign } = x509.KeyUsageFlags;
  const keyUsage = parent ? (keyType.startsWith('RSA') ? keyEncipherment : 0) : keyCertSign | cRLSign;
  // Copied rather than computed: a user's CA may have made its id another way.
  const parentKeyId = parent?.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const extendedUsages = profile.usages.map((usage) => x509.ExtendedKeyUsage[usage]);
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: newSerial(renewal),
    subject,
    issuer: parent?.subjectName ?? subject,
    notBefore: new Date(now.getTime() - BACKDATE_MS),
    notAfter: new Date(Math.min(now.getTime() + lifetimeMs, parent?.notAfter.getTime() ?? Number.POSITIVE_INFINITY)),
    publicKey,
    ...(await signerOf(issuer?.key ?? key)),
    extensions: [
      new x509.BasicConstraintsExtension(!parent, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature | keyUsage, true),
      await x509.SubjectKeyIdentifierExtension.create(publicKey),
      ...(parentKeyId ? [new x509.AuthorityKeyIdentifierExtension(parentKeyId)] : []),
      ...(extendedUsages.length > 0 ? [new x509.ExtendedKeyUsageExtension(extendedUsages)] : []),
      ...(hosts.length > 0 ? [new x509.SubjectAlternativeNameExtension(hosts)] : []),
    ],
  });
  return { cert: `${certificate.toString('pem').trim()}\n`, key };
}

export function createAuthority(commonName: string, terms: Terms): Promise<Pair> {
  return sign({ commonName, usages: [] }, terms);
}

/** A leaf with a new key. It never outlives its issuer. */
export function issue(profile: Profile, issuer: Pair, terms: Terms): Promise<Pair> {
  return sign(profile, terms, issuer);
}

/**
 * The new authority's name and key, certified by the old one, so that a client which trusts only the old one accepts
 * the new one's leaves. `undefined` when the old one may not have an authority below it.
 */
export async function crossSign(next: Pair, old: Pair, now: Date): Promise<string | undefined> {
  const x509 = await loadX509();
  const [subject, parent] = [new x509.X509Certificate(next.cert), new x509.X509Certificate(old.cert)];
  if (parent.getExtension(x509.BasicConstraintsExtension)?.pathLength === 0) return undefined;
  const [keyId, parentKeyId] = [subject, parent].map(
    (each) => each.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId,
  );
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: newSerial(),
    subject: subject.subjectName,
    issuer: parent.subjectName,
    notBefore: new Date(now.getTime() - BACKDATE_MS),
    notAfter: parent.notAfter,
    publicKey: subject.publicKey,
    ...(await signerOf(old.key)),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      ...(keyId ? [new x509.SubjectKeyIdentifierExtension(keyId)] : []),
      ...(parentKeyId ? [new x509.AuthorityKeyIdentifierExtension(parentKeyId)] : []),
    ],
  });
  return `${certificate.toString('pem').trim()}\n`;
}

/** Each certificate in PEM text, spelled as `X509Certificate.toString()` does. Damaged ones are left out. */
export function certificatesIn(text: string | undefined): string[] {
  return (text?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).flatMap((block) => {
    try {
      return parseCertificate(block).toString();
    } catch {
      return [];
    }
  });
}

export function isIssuedBy(cert: string, issuer: Pick<Pair, 'cert'>): boolean {
  const [leaf, parent] = [parseCertificate(cert), parseCertificate(issuer.cert)];
  return leaf.checkIssued(parent) && leaf.verify(parent.publicKey);
}

export function hasExpired({ cert }: Pick<Pair, 'cert'>, now: Date): boolean {
  return new Date(parseCertificate(cert).validTo) <= now;
}

export interface Validity {
  readonly issuedAt: Date;
  readonly expiresAt: Date;
  /** When two thirds of the lifetime have passed; for an authority, no sooner than a year before its end. */
  readonly renewAt: Date;
}

export function validityOf(certificate: X509Certificate): Validity {
  const [from, to] = [Date.parse(certificate.validFrom) + BACKDATE_MS, Date.parse(certificate.validTo)];
  const notice = Math.min(Math.max(to - from, 0) / 3, certificate.ca ? AUTHORITY_NOTICE_MS : Number.POSITIVE_INFINITY);
  return { issuedAt: new Date(from), expiresAt: new Date(to), renewAt: new Date(to - notice) };
}

/** Its alternative names of every type, each without that type. */
export const altNamesOf = ({ subjectAltName }: X509Certificate): string[] =>
  subjectAltName?.split(', ').map((entry) => entry.slice(entry.indexOf(':') + 1)) ?? [];

/** Whether a stored leaf is still what `issue` would make, and not yet due for renewal. */
export function isCurrent(pair: Pair, profile: Profile, issuer: Pair, terms: Terms): boolean {
  const { keyType, lifetimeMs, now, renewal } = terms;
  try {
    const [leaf, parent] = [parseCertificate(pair.cert), parseCertificate(issuer.cert)];
    const { issuedAt, expiresAt, renewAt } = validityOf(leaf);
    const parentExpiry = Date.parse(parent.validTo);
    const hosts = altNamesOf(leaf);
    const subject = [...organizationsOf(profile).map((name) => `O=${name}`), `CN=${profile.commonName}`];
    return (
      leaf.subject === subject.join('\n') &&
      canonicalHosts(hosts).join() === canonicalHosts(profile.hosts ?? []).join() &&
      keyTypeOf(leaf.publicKey) === keyType &&
      Math.abs(expiresAt.getTime() - Math.min(issuedAt.getTime() + lifetimeMs, parentExpiry)) < 2000 &&
      leaf.serialNumber.toLowerCase().startsWith(serialPrefix(renewal)) &&
      new Date(leaf.validFrom) <= now &&
      // Renewing a leaf that already ends with its issuer would gain nothing.
      (now < renewAt || expiresAt.getTime() === parentExpiry) &&
      leaf.checkPrivateKey(parsePrivateKey(pair.key)) &&
      isIssuedBy(pair.cert, issuer)
    );
  } catch {
    return false;
  }
}
