/** A CA of the user's may forbid what the plane needs of it. It signs all the same, and only a peer then objects. */

import { duplexPair } from 'node:stream';
import { connect, createSecureContext, TLSSocket } from 'node:tls';
import { refuse } from '../model/problems.ts';
import { hasExpired, issue, type Pair, type Profile } from './certificates.ts';
import { parseCertificate } from './parsed.ts';
import { decodeCertificate, loadX509 } from './x509.ts';

const NAME_CONSTRAINTS = '2.5.29.30';
/** Key identifiers, key usage and basic constraints: all that kctl's own authorities have. */
const PLAIN_EXTENSIONS = ['2.5.29.14', '2.5.29.35', '2.5.29.15', '2.5.29.19'];
const PROBE_LIFETIME_MS = 3_600_000;

/** Go, in which the plane's programs are written, knows only four kinds of name in constraints. */
async function hasUnknownConstraint(value: ArrayBuffer): Promise<boolean> {
  const [{ AsnConvert }, { NameConstraints }] = await Promise.all([
    import('@peculiar/asn1-schema'),
    import('@peculiar/asn1-x509'),
  ]);
  const { permittedSubtrees = [], excludedSubtrees = [] } = AsnConvert.parse(value, NameConstraints);
  return [...permittedSubtrees, ...excludedSubtrees].some(
    ({ base }) => (base.dNSName ?? base.iPAddress ?? base.rfc822Name ?? base.uniformResourceIdentifier) === undefined,
  );
}

/** Why a client that trusts the authority refuses a server with such a certificate, by a handshake in memory. */
async function handshakeFault(authority: Pair, profile: Profile): Promise<string | undefined> {
  const leaf = await issue(profile, authority, {
    keyType: 'ECDSA-P256',
    lifetimeMs: PROBE_LIFETIME_MS,
    now: new Date(),
  });
  const [near, far] = duplexPair();
  const server = new TLSSocket(far, { isServer: true, secureContext: createSecureContext(leaf) }).on('error', () => {});
  const secureContext = createSecureContext({ ca: authority.cert, allowPartialTrustChain: true });
  const client = connect({
    socket: near,
    secureContext,
    rejectUnauthorized: true,
    checkServerIdentity: () => undefined,
  });
  const fault = await new Promise<string | undefined>((resolve) => {
    client.on('secureConnect', () => resolve(undefined)).on('error', ({ message }) => resolve(message));
  });
  client.destroy();
  server.destroy();
  return fault;
}

async function servingFault(authority: Pair, profile: Profile): Promise<string | undefined> {
  const fault = await handshakeFault(authority, profile);
  if (!fault) return undefined;
  const refuses = async (hosts: string[]) => !!(await handshakeFault(authority, { ...profile, hosts }));
  if (await refuses([])) return `what it signs does not verify (${fault})`;
  const barred: string[] = [];
  for (const host of new Set(profile.hosts)) if (await refuses([host])) barred.push(host);
  return `its name constraints do not allow ${barred.join(', ')}, which the certificate of ${profile.commonName} needs`;
}

/** False for an authority that is known to be good for anything. */
export async function isRestricted({ cert }: Pair): Promise<boolean> {
  return (await decodeCertificate(cert)).extensions.some(({ type }) => !PLAIN_EXTENSIONS.includes(type));
}

async function findFault(authority: Pair, profile: Profile): Promise<string | undefined> {
  const x509 = await loadX509();
  const certificate = await decodeCertificate(authority.cert);
  // Node's `keyUsage` is the extended one, which binds all that an authority signs.
  const allowed: readonly string[] | undefined = parseCertificate(authority.cert).keyUsage;
  const lacking = profile.usages.find((usage) => allowed && !allowed.includes(x509.ExtendedKeyUsage[usage]));
  if (lacking) return `its extended key usage lacks ${lacking}`;
  const constraints = certificate.getExtension(NAME_CONSTRAINTS);
  if (constraints?.critical && (await hasUnknownConstraint(constraints.value))) {
    return 'Kubernetes refuses critical name constraints on anything but DNS names, addresses, e-mail and URIs';
  }
  const isServing = profile.usages.includes('serverAuth') && !hasExpired(authority, new Date());
  return isServing ? servingFault(authority, profile) : undefined;
}

/** @throws InputError unless the plane's programs would accept such a certificate from the authority. */
export async function assertMaySign(authority: Pair, profile: Profile): Promise<void> {
  const fault = (await isRestricted(authority)) && (await findFault(authority, profile));
  if (fault) refuse(['pki', 'caSecretRef'], `the CA cannot be used for this plane: ${fault}`);
}
