import { remembering } from './parsed.ts';

/** The library needs the polyfill to have run first, which a bundler's chunks keep only across an `await`. */
export async function loadX509(): Promise<typeof import('@peculiar/x509')> {
  await import('reflect-metadata');
  return import('@peculiar/x509');
}

/** With its extensions, which Node's own class does not show. */
export const decodeCertificate = remembering(async (pem) => new (await loadX509()).X509Certificate(pem));
