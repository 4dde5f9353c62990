// Hosts warn of the credentials that they withhold, so those of whoever runs the tests would change the results.
import { withoutCredentials } from '../../adapters/credentials/withhold.js'

for (const name of Object.keys(withoutCredentials())) delete process.env[name]
