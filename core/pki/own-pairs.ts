import type { KeyObject, X509Certificate } from 'node:crypto';
import { type Path, refuse } from '../model/problems.ts';
import type { Pair } from './certificates.ts';
import { keyTypeOf } from './keys.ts';
import { parseCertificate, parsePrivateKey } from './parsed.ts';

type Files = Readonly<Record<string, string | undefined>>;

const MIN_RSA_BITS = 1024;

/** The first certificate in a file that the user gave. */
export function readCertificate(files: Files, name: string, path: Path): X509Certificate {
  const text = files[name] ?? refuse(path, `the Secret has no ${name}`);
  try {
    return parseCertificate(text);
  } catch {
    return refuse(path, `${name} is not a PEM certificate`);
  }
}

/** `tls.crt` and `tls.key` from the user, checked to belong together. */
export function readPair(files: Files, path: Path): { certificate: X509Certificate; key: KeyObject } {
  const certificate = readCertificate(files, 'tls.crt', path);
  const text = files['tls.key'] ?? refuse(path, 'the Secret has no tls.key');
  if (text.includes('ENCRYPTED')) refuse(path, 'tls.key has a passphrase; remove it with "openssl pkey"');
  let key: KeyObject;
  try {
    key = parsePrivateKey(text);
  } catch {
    return refuse(path, 'tls.key is not a PEM private key');
  }
  if (!certificate.checkPrivateKey(key)) refuse(path, 'tls.key is not the key of the first certificate in tls.crt');
  return { certificate, key };
}

/**
 * The user's CA. Only the first certificate is kept: if the plane trusted the rest of the chain, every client
 * certificate under the same root would be let in.
 */
export function readAuthority(files: Files, path: Path, now: Date): Pair {
  const { certificate, key } = readPair(files, path);
  if (!certificate.ca) refuse(path, 'tls.crt is not a CA certificate: it needs CA:TRUE and leave to sign certificates');
  if (!keyTypeOf(key)) refuse(path, `a ${key.asymmetricKeyType} key is not supported; use RSA, P-256, P-384 or P-521`);
  if ((key.asymmetricKeyDetails?.modulusLength ?? MIN_RSA_BITS) < MIN_RSA_BITS)
    refuse(path, `Kubernetes refuses an RSA key of fewer than ${MIN_RSA_BITS} bits`);
  if (certificate.serialNumber.startsWith('-')) refuse(path, 'Kubernetes refuses a CA with a negative serial number');
  if (new Date(certificate.validTo) <= now)
    refuse(path, `the CA expired on ${certificate.validTo}; give a valid one`, {
      aim: 'move an installed plane to that',
      action: 'rotateCa',
    });
  if (new Date(certificate.validFrom) > now) refuse(path, `the CA is not valid before ${certificate.validFrom}`);
  return { cert: certificate.toString(), key: key.export({ type: 'pkcs8', format: 'pem' }).toString() };
}
