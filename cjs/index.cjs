const { createGate, parseRobots, PolicyError, REASONS } = require('../dist/index.js');

module.exports = { createGate, parseRobots, PolicyError, REASONS };
