// Draws the report.

import { find, setText } from "../dom.mjs";
import { data } from "./data.mjs";
import { showFindings } from "./findings.mjs";
import { showMap } from "./map.mjs";
import { showRuns } from "./runs.mjs";
import { showSearch } from "./search.mjs";

document.title = `${data.project} · Pawmark`;
setText(find("project"), data.project);
showRuns();
showSearch();
showFindings();
showMap();
