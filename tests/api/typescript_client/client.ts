// A partner's program, on types that the test generates. It prints what it was told.
import createClient from "openapi-fetch";
import type { paths as ModelPaths, components } from "./model.js";
import type { paths as ServicePaths } from "./service.js";

declare const process: { argv: string[] };
const [baseUrl, key] = process.argv.slice(2);
const options = { baseUrl, headers: { Authorization: `Bearer ${key}` } };
const params = { query: { model: "ficsa-demo" } } as const;

type Answers = components["schemas"]["Answers"];
const answers: Answers = { gender: "girl", drugs_ever: "yes" };
// @ts-expect-error Not one of the levels.
const wrongLevel: Answers = { gender: "girl", drugs_ever: "maybe" };
// @ts-expect-error Not one of the features.
const wrongName: Answers = { gender: "girl", drugs: "yes" };
// @ts-expect-error The profile is required.
const noProfile: Answers = { drugs_ever: "yes" };

const body = { cases: [{ id: "A-17", answers }] };
const model = createClient<ModelPaths>(options);
const service = createClient<ServicePaths>(options);

for (const replies of [
  {
    scores: await model.POST("/score", { params, body }),
    explanations: await model.POST("/explain", { params, body }),
    report: await model.GET("/calibration", { params }),
    refusal: await model.POST("/score", { params, body: { cases: [{ answers: wrongLevel }] } }),
  },
  {
    scores: await service.POST("/score", { params, body }),
    explanations: await service.POST("/explain", { params, body }),
    report: await service.GET("/calibration", { params }),
    refusal: await service.POST("/score", { params, body: { cases: [{ answers: wrongLevel }] } }),
  },
]) {
  const scores = replies.scores.data;
  console.log(
    JSON.stringify({
      probability: typeof scores === "object" ? scores.results[0].probability : undefined,
      reason: replies.explanations.data?.results[0].contributions?.[0].feature,
      auc: replies.report.data?.auc?.value,
      refusal: replies.refusal.error?.code,
    }),
  );
}
