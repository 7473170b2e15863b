// What every hook and reporter shares: the selection, and the log of events that the supervisor follows.

const { appendFileSync, readFileSync } = require('node:fs');
const { relative } = require('node:path');

const { HARNESS_EVENTS: log, HARNESS_ROOT: root, HARNESS_TESTS: selectionFile } = process.env;
const { stringify } = JSON;
const selection = JSON.parse(readFileSync(selectionFile, 'utf8'));
const leaveOut = new Set(selection.leave_out);
const LONGEST_TEXT = 60000;

// A title may hold half of a surrogate pair, which JSON's readers refuse.
const wellFormed = (text) => Buffer.from(text).toString();
const withoutRunnerFrames = (text) => text.replace(/\n\s+at .*(node_modules\/|node:|<anonymous>\)).*/g, '');

// One test file. A test has a title, and with none the file itself is meant.
module.exports = class TestFile {
  constructor(path, project = '') {
    this.file = path ? relative(root, path.replace(/^file:\/\//, '')) : '';
    this.group = `${project}:${this.file}`;
  }

  get isWanted() {
    return !leaveOut.has(this.file) && (selection.files?.includes(this.file) ?? true);
  }

  isLeftOut(title) {
    return leaveOut.has(this.#name(title));
  }

  start(title) {
    this.#send('started', { failure: this.#result(title, 'failed') });
  }

  pause(title) {
    this.#send('paused', { name: title === undefined ? '' : this.#name(title) });
  }

  report(title, status, text = '', milliseconds = 0, facts = {}) {
    text = wellFormed(withoutRunnerFrames(text).slice(0, LONGEST_TEXT));
    const seconds = (milliseconds || 0) / 1000;
    this.#send('reported', { result: { ...this.#result(title, status), text, seconds, ...facts } });
  }

  end({ isFinished }) {
    this.#send('ended', { finished: isFinished ? this.file : '' });
  }

  #name(title) {
    return title === undefined ? this.file : wellFormed(`${this.file}::${title}`);
  }

  #result(title, status) {
    return { name: this.#name(title), status, file: this.file, is_stand_in: title === undefined };
  }

  #send(event, fields) {
    appendFileSync(log, `${stringify({ event, group: this.group, ...fields })}\n`);
  }
};
