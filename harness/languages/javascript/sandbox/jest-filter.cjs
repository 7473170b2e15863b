const TestFile = require('./events.cjs');

// Jest 30 reads paths here, and older ones read objects. Each passes over the other kind.
module.exports = (paths) => ({
  filtered: paths.filter((path) => new TestFile(path).isWanted).flatMap((test) => [test, { test }]),
});
