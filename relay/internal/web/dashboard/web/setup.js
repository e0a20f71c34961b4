import { start } from "./frame.js";
import { drawSteps } from "./steps.js";

start(drawSteps);
