import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'libsql'
import { describe, expect, test } from 'vitest'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { host, stateFolder } from '../../../actors/registry/store-support.js'
import { begin, refusal } from '../../../actors/registry/support.js'
import { filesUnder } from '../../producers/shell/persistent-support.js'

/** A folder with bob's jobs in jobs.db. One that was killed also has a later job, in jobs.db-wal. */
async function folderThatWas(ending) {
  const first = host()
  const bob = first.jobs.createOwner('bob')
  for (let count = 0; count < 3; count++) {
    await begin(first.jobs, bob).settle({ status: 'completed', output: `MARK${'x'.repeat(9000)}` })
  }
  await first.jobs.dispose()
  if (ending === 'closed') return first.folder
  const second = host(first.folder)
  second.store.update({ ...second.store.jobsOf('bob')[2], reported: true })
  return copyOf(first.folder)
}

function copyOf(folder) {
  const copy = stateFolder()
  cpSync(folder, copy, { recursive: true })
  return copy
}

// SQLite rebuilds jobs.db-shm, an index, whenever it reads the write-ahead log.
const contents = (folder) =>
  filesUnder(folder).map((file) => [file, file.endsWith('-shm') || readFileSync(file, 'hex')])

function expectUntouchedRefusal(folder, phrase) {
  const before = contents(folder)
  for (let attempt = 0; attempt < 2; attempt++) {
    expect(() => openSqliteStore(folder)).toThrow(refusal('storage-failed', phrase))
  }
  expect(contents(folder)).toEqual(before)
}

function foreignDatabase() {
  const file = stateFolder()
  const database = new Database(file)
  database.exec('CREATE TABLE jobs (title TEXT)')
  database.close()
  return readFileSync(file)
}

const overwrite = (bytes, at, byte) => bytes.fill(byte, at, at + 1)

describe.each(['closed', 'killed'])('in the folder of a host that was %s', (ending) => {
  test.each([
    ['text', () => 'hello', 'not a database of xstate-jobs'],
    ["another program's database", foreignDatabase, 'not a database of xstate-jobs'],
    ['empty', () => '', 'is corrupt'],
    ['cut to its header', (bytes) => bytes.subarray(0, 100), 'is corrupt'],
    ['cut in half', (bytes) => bytes.subarray(0, bytes.length / 2), 'is corrupt'],
    ['overwritten after its first page', (bytes) => bytes.fill(0xa5, 4096), 'is corrupt'],
    ['from a newer version', (bytes) => overwrite(bytes, 63, 99), 'newer xstate-jobs (its format is 99'],
  ])('a jobs.db that is %s is refused and left as it is', async (_, damage, phrase) => {
    const folder = await folderThatWas(ending)
    const file = join(folder, 'jobs.db')
    writeFileSync(file, damage(readFileSync(file)))
    expectUntouchedRefusal(folder, phrase)
  })
})

test.each([
  ['damaged', 0x22],
  ['no longer UTF-8', 0xff],
])('opening reads no record in the middle, and one that is %s costs only its owner', async (_, byte) => {
  const first = host()
  for (const [owner, output] of [
    [first.owner, 'a'],
    [first.jobs.createOwner('bob'), 'MARKED'],
    [first.owner, 'b'],
  ]) {
    await begin(first.jobs, owner).settle({ status: 'completed', output })
  }
  await first.jobs.dispose()
  const file = join(first.folder, 'jobs.db')
  const bytes = readFileSync(file)
  for (let at; (at = bytes.indexOf('MARKED')) >= 0;) overwrite(bytes, at, byte)
  writeFileSync(file, bytes)
  const { jobs, owner } = host(first.folder)
  expect(jobs.list(owner).map(({ id }) => id)).toEqual(['bash-1', 'bash-3'])
  expect(() => jobs.createOwner('bob')).toThrow(refusal('storage-failed', 'is corrupt'))
})

test('a jobs.db whose schema is damaged is refused and left as it is', async () => {
  const folder = await folderThatWas('closed')
  const bytes = readFileSync(join(folder, 'jobs.db'))
  writeFileSync(join(folder, 'jobs.db'), overwrite(bytes, bytes.indexOf('CREATE INDEX'), 0xff))
  expectUntouchedRefusal(folder, 'is corrupt')
})

test('a newer version is known even when only the write-ahead log tells of it', async () => {
  const folder = await folderThatWas('closed')
  const database = new Database(join(folder, 'jobs.db'))
  database.exec('PRAGMA user_version = 99')
  const killed = copyOf(folder)
  database.close()
  expectUntouchedRefusal(killed, 'its format is 99')
})

test('what a deleted jobs.db left behind is not taken into a new one', async () => {
  const folder = await folderThatWas('killed')
  rmSync(join(folder, 'jobs.db'))
  expectUntouchedRefusal(folder, 'jobs.db is missing')
})

test('a half-made database is made again', () => {
  const folder = stateFolder()
  openSqliteStore(folder).close()
  writeFileSync(join(folder, 'new.db'), readFileSync(join(folder, 'jobs.db')).subarray(0, 5000))
  rmSync(join(folder, 'jobs.db'))
  openSqliteStore(folder).close()
  expect(readdirSync(folder)).toEqual(['.gitignore', 'hosts', 'jobs.db', 'jobs.reserve'])
})
