/** Certificates and keys from PEM text. A run reads the same few many times over, and OpenSSL takes a millisecond for each. */

import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import QuickLRU from 'quick-lru';

/** With the generation before it, enough for the planes that an operator works on at one time. */
const KEPT = 128;

/** Gives the same result for a text that it has met lately. What throws is not kept. */
export function remembering<T>(parse: (pem: string) => T): (pem: string) => T {
  const recent = new QuickLRU<string, T>({ maxSize: KEPT });
  return (pem) => {
    const parsed = recent.get(pem) ?? parse(pem);
    recent.set(pem, parsed);
    return parsed;
  };
}

export const parseCertificate: (pem: string) => X509Certificate = remembering((pem) => new X509Certificate(pem));

export const parsePrivateKey: (pem: string) => KeyObject = remembering((pem) => createPrivateKey(pem));
