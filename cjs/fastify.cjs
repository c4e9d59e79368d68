// fastify-plugin has given it `default` and `spidergate`.
module.exports = require('../dist/adapters/fastify.js').spidergate;
