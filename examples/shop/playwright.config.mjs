import { existsSync } from "node:fs";

const folders = (process.env.PATH ?? "").split(":");
const patience = 1000 * Number(process.env.SHOP_PATIENCE ?? 5);

export default {
  testDir: "tests",
  fullyParallel: true,
  workers: 1,
  timeout: 4 * patience,
  expect: { timeout: patience },
  outputDir: "build/results",
  use: {
    baseURL: `http://127.0.0.1:${process.env.WEB_PORT ?? 8300}`,
    // Playwright's own, unless the system has one.
    launchOptions: { executablePath: folders.map((it) => `${it}/chromium`).find(existsSync) },
  },
};
