import { createPublicKey, generateKeyPair, type KeyObject, webcrypto } from 'node:crypto';
import { promisify } from 'node:util';
import type { KeyType } from '../model/schema.ts';
import { parsePrivateKey, remembering } from './parsed.ts';

const CURVES: Readonly<Record<string, string>> = { prime256v1: 'P-256', secp384r1: 'P-384', secp521r1: 'P-521' };

/** A new private key as PKCS#8 PEM text. */
export async function generateKey(type: KeyType): Promise<string> {
  const bits = Number(type.replace(/\D/g, ''));
  const generate = promisify(generateKeyPair);
  const { privateKey } = await (type.startsWith('RSA')
    ? generate('rsa', { modulusLength: bits })
    : generate('ec', { namedCurve: `P-${bits}` }));
  return privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
}

/** Named as in `pki.keyType`; `undefined` for a key that kctl cannot sign with. */
export function keyTypeOf({ asymmetricKeyType, asymmetricKeyDetails }: KeyObject): string | undefined {
  if (asymmetricKeyType === 'rsa') return `RSA-${asymmetricKeyDetails?.modulusLength}`;
  const curve = CURVES[asymmetricKeyDetails?.namedCurve ?? ''];
  return curve && `ECDSA-${curve.replace('-', '')}`;
}

export function publicKeyPem(privateKeyPem: string): string {
  return createPublicKey(parsePrivateKey(privateKeyPem)).export({ type: 'spki', format: 'pem' }).toString();
}

/** The key and algorithm in the form that the X.509 library signs with. */
export const signerOf = remembering(async (privateKeyPem) => {
  const key = parsePrivateKey(privateKeyPem);
  const namedCurve = CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''];
  const signingAlgorithm = namedCurve
    ? { name: 'ECDSA', namedCurve, hash: namedCurve === 'P-256' ? 'SHA-256' : 'SHA-384' }
    : { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
  const der = key.export({ type: 'pkcs8', format: 'der' });
  const signingKey = await webcrypto.subtle.importKey('pkcs8', der, signingAlgorithm, false, ['sign']);
  return { signingAlgorithm, signingKey };
});
