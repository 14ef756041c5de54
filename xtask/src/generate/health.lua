local status = obj.status or {}
if obj.metadata.deletionTimestamp == nil and status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "the controller has not seen this version yet" }
end
local standing = {}
for _, condition in ipairs(status.conditions or {}) do
  if condition.status == "True" then
    standing[condition.type] = condition.message or ""
  end
end
for _, rule in ipairs({ { "Stalled", "Degraded" }, { "Paused", "Suspended" }, { "Ready", "Healthy" } }) do
  if standing[rule[1]] ~= nil then
    return { status = rule[2], message = standing[rule[1]] }
  end
end
return { status = "Progressing", message = standing.Reconciling or "" }
