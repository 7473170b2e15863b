// Loads Mocha's files one at a time, so that one that fails or hangs does not take the others with it.

const { createRequire } = require('node:module');
const TestFile = require('./events.cjs');

const exported = createRequire(`${process.env.HARNESS_PACKAGE}/`)('mocha');
const { prototype: mocha } = exported.default ?? exported;
const load = mocha.loadFilesAsync;
if (!mocha.parallelMode) TestFile.refuse('it needs Mocha 8 or later.');

// A file whose tests are not wanted is loaded too, since it may set up the others.
mocha.loadFilesAsync = async function (...options) {
  const paths = this.files;
  for (const path of paths) {
    const file = new TestFile(path);
    if (file.isLeftOut()) continue;
    file.start();
    this.files = [path];
    try {
      await load.apply(this, options);
    } catch (error) {
      if (file.isWanted) file.report(undefined, 'failed', String(error?.stack ?? error));
      this.ui(this.options.ui); // Otherwise a `describe` that was left open would hold every later test.
    }
    file.end({ isFinished: false });
  }
  this.files = paths;
};
