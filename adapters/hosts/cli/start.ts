// What `npm start` runs: the example, or the command line if there are arguments.
await (process.argv.length > 2 ? import('./bin.js') : import('./example.js'))
