/**
 * Replacing an authority. Whatever holds the files of one phase works with whatever holds those of the next, so a
 * phase ends only when everything has its files.
 *
 * | Phase     | Signs | Trusted | Ends                          |
 * |-----------|-------|---------|-------------------------------|
 * | trusting  | old   | both    | by itself, in `reissuing`     |
 * | reissuing | new   | both    | by itself, in `reissued`      |
 * | reissued  | new   | both    | when asked to, in `dropping`  |
 * | dropping  | new   | new     | by itself                     |
 * | replacing | new   | new     | by itself                     |
 *
 * `replacing` is the only phase for an authority that has expired: nothing that it signed works, so nothing is spared.
 *
 * An abandoned rotation has old and new the other way round, and waits for nobody: `reissuing` ends in `dropping`.
 */

import type { Plane } from '../model/plane.ts';
import { toSeconds } from '../model/timestamp.ts';
import { createAuthority, crossSign, hasExpired, type Pair, validityOf } from './certificates.ts';
import { type Authority, type AuthorityName, authorityOf } from './keyring.ts';
import { parseCertificate } from './parsed.ts';

const pairOf = ({ cert, key }: Pair): Pair => ({ cert, key });

/** The date in its name tells it from the old one, for people and for clients that look issuers up by name. */
export function createSuccessor(name: AuthorityName, { pki }: Pick<Plane, 'pki'>, now: Date): Promise<Pair> {
  const commonName = `karmada-${name}@${toSeconds(now)}`;
  return createAuthority(commonName, { keyType: pki.keyType, lifetimeMs: pki.caLifetimeMs, now });
}

export async function beginRotation(old: Pair, next: Pair, now: Date): Promise<Authority> {
  if (hasExpired(old, now)) return authorityOf(next, { phase: 'replacing', other: pairOf(old) });
  return authorityOf(old, { phase: 'trusting', other: pairOf(next), bridge: await crossSign(next, old, now) });
}

/** The state that follows once everything has this one's files; `undefined` when none follows by itself. */
export function nextPhase(authority: Authority): Authority | undefined {
  const { rotation } = authority;
  switch (rotation?.phase) {
    case 'trusting':
      return authorityOf(rotation.other, { ...rotation, phase: 'reissuing', other: pairOf(authority) });
    case 'reissuing':
      return authorityOf(authority, { ...rotation, phase: rotation.abandoned ? 'dropping' : 'reissued' });
    case 'dropping':
    case 'replacing':
      return authorityOf(authority);
    default:
      return undefined;
  }
}

/** `undefined` unless the rotation has come far enough for the old authority to go. */
export function dropOld(authority: Authority): Authority | undefined {
  const { rotation } = authority;
  return rotation?.phase === 'reissued'
    ? authorityOf(authority, { phase: 'dropping', other: rotation.other })
    : undefined;
}

/** `undefined` unless there is a rotation, and its old authority is still trusted and valid. */
export function abandonRotation(authority: Authority, now: Date): Authority | undefined {
  const { rotation } = authority;
  if (!rotation || rotation.abandoned) return undefined;
  const { phase, other } = rotation;
  if (phase === 'dropping' || phase === 'replacing') return undefined;
  // While `trusting`, the new one has signed nothing.
  const back =
    phase === 'trusting'
      ? authorityOf(authority, { phase: 'dropping', other, abandoned: true })
      : authorityOf(other, { phase: 'reissuing', other: pairOf(authority), abandoned: true });
  return hasExpired(back, now) ? undefined : back;
}

/** The authority that signs once any rotation is over. */
export function successorOf(authority: Authority): Pair {
  return authority.rotation?.phase === 'trusting' ? authority.rotation.other : authority;
}

export function isDue({ cert }: Pair, now: Date): boolean {
  return validityOf(parseCertificate(cert)).renewAt <= now;
}

/**
 * How the API server's certificate is signed, and what is sent with it. Kubeconfigs that people hold cannot be
 * reached, so until the old authority is dropped, the certificate has to lead to it too.
 */
export function outwardSigner(authority: Authority, now: Date): { readonly signer: Pair; readonly chain?: string } {
  const { rotation } = authority;
  const overlaps = rotation?.phase === 'reissuing' || rotation?.phase === 'reissued';
  if (!overlaps || rotation.abandoned || hasExpired(rotation.other, now)) return { signer: authority };
  return rotation.bridge ? { signer: authority, chain: rotation.bridge } : { signer: rotation.other };
}
