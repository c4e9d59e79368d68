// The origin for uploads. nginx would answer before it had read them.
import { createServer } from 'node:http';

createServer((request, response) => {
  request.on('end', () => response.end('stored\n')).resume();
}).listen(Number(process.argv[2]), '127.0.0.1');
