import type { Observer } from '../core/operations/progress.ts';

/** All of an observer that is shown to a person. */
export type Reporter = Required<Omit<Observer, 'ensured'>>;

export interface Progress extends Reporter {
  /** Ends the display. Progress that comes later starts a new one. */
  finish(): Promise<void>;
  /** Leaves the terminal to another program, until the function that it returns is called. */
  suspend(): () => void;
}

/** How steps and other lines reach standard error. */
export interface Display extends Pick<Progress, 'steps' | 'step' | 'change' | 'finish' | 'suspend'> {
  line(text: string): void;
}
