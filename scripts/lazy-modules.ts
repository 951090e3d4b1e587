import type { Plugin } from 'esbuild';

/**
 * Modules that take milliseconds to load and that the commands without a cluster never call. Each must be used through
 * its properties, and not at the top level of a file, where that would load it.
 */
const LAZY =
  /^(node:(child_process|crypto|fs\/promises|http[s2]?|net|stream\/\w+|tls|tty|zlib)|hpagent|tar-stream|ws)$/;
/** Other packages may list or patch a module's properties, so they get the module itself. */
const KEEPS_EAGER = /node_modules[\\/](?!commander[\\/])/;

/** Makes a static import load its module on first use, so that source files need no `await import()` for speed. */
export const lazyModules: Plugin = {
  name: 'lazy-modules',
  setup(build) {
    build.onResolve({ filter: LAZY }, ({ path, importer, namespace }) =>
      namespace === 'lazy' || KEEPS_EAGER.test(importer) ? undefined : { path, namespace: 'lazy' },
    );
    // The proxy is the prototype because esbuild copies a CommonJS module's own properties, and keeps its prototype.
    build.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `module.exports = Object.create(new Proxy({}, {
        get: (_, name) => name === '__esModule' ? undefined : require(${JSON.stringify(path)})[name],
      }));`,
      resolveDir: process.cwd(),
    }));
  },
};
