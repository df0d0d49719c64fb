// Makes jest and vitest write a report. A gate's NODE_OPTIONS load it, since package managers find node by themselves.
const reports = process.env.HANDRAIL_REPORTS;
const runner = /(?:^|\/)(jest|vitest)(?:\.m?js)?$/.exec(process.argv[1] || "");
const hasOwnReport = process.argv.some((word) => /^--(?:outputFile|json$)/.test(word));

if (reports && runner && !hasOwnReport && !process.env.HANDRAIL_REPORTING) {
  const file = `${reports}/${runner[1]}-${process.pid}`;
  const options = {
    jest: ["--json", `--outputFile=${file}.json`],
    vitest: ["--reporter=default", "--reporter=junit", `--outputFile.junit=${file}.xml`],
  };
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options[runner[1]]);
  process.env.HANDRAIL_REPORTING = "1"; // for a run that a test starts
}
