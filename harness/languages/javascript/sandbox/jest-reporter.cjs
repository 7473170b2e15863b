const TestFile = require('./events.cjs');

const STATUSES = { passed: 'passed', failed: 'failed', todo: 'set_aside' };

module.exports = class {
  onTestResult({ path, context: { config } }, { testResults, testExecError, failureMessage }) {
    const file = new TestFile(path, config.id ?? config.name);
    for (const { ancestorTitles, title, status, failureMessages, duration } of testResults) {
      const fullTitle = [...ancestorTitles, title].filter(Boolean).join(' ');
      file.report(fullTitle, STATUSES[status] ?? 'skipped', failureMessages.join('\n'), duration);
    }
    if (testExecError) file.report(undefined, 'failed', failureMessage || testExecError.message);
    file.end({ isFinished: true });
  }
};
