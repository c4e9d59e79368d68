const { spidergate } = require('../dist/adapters/express.js');

module.exports = Object.assign(spidergate, { default: spidergate, spidergate });
