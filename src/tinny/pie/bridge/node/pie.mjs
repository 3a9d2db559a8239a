// Becomes pie, for an extension that means to start Pi.
process.execve("/usr/bin/env", ["env", ...JSON.parse(process.env.PIE_COMMAND), ...process.argv.slice(2)], process.env);
