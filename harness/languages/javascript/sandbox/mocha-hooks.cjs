// Loads Mocha's files one at a time, so that one that fails or hangs does not take the others with it.

const { createRequire } = require('node:module');
const TestFile = require('./events.cjs');

const exported = createRequire(`${process.env.HARNESS_PACKAGE}/`)('mocha');
const { prototype } = exported.default ?? exported;
const { loadFiles, loadFilesAsync } = prototype;

// Gives Mocha each file in turn, and yields what to call if it cannot be loaded.
// A file whose tests are not wanted is loaded too, since it may set up the others.
function* inTurn(mocha) {
  const paths = mocha.files;
  for (const path of paths) {
    const file = new TestFile(path);
    if (file.isLeftOut()) continue;
    file.start();
    mocha.files = [path];
    yield (error) => {
      if (file.isWanted) file.report(undefined, 'failed', String(error?.stack ?? error));
      mocha.ui(mocha.options.ui); // Otherwise a `describe` that was left open would hold every later test.
    };
    file.end({ isFinished: false });
  }
  mocha.files = paths;
}

if (loadFilesAsync) {
  prototype.loadFilesAsync = async function (...options) {
    for (const fail of inTurn(this)) await loadFilesAsync.apply(this, options).catch(fail);
  };
} else {
  prototype.loadFiles = function () {
    for (const fail of inTurn(this)) {
      try {
        loadFiles.call(this);
      } catch (error) {
        fail(error);
      }
    }
  };
}
