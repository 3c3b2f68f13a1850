-- Makes jobs prefer the nodes that are neither slow nor at risk. Put it beside slurm.conf, with
-- CliFilterPlugins=lua there, and let the controller publish. See docs/slurm.md.

local WANTED = {"backstay-not-slow", "backstay-risk-low"}

local function is_given(value)
  return value ~= nil and value ~= ""
end

local function has_all(features)
  for _, feature in ipairs(WANTED) do
    if not ("," .. features .. ","):find("," .. feature .. ",", 1, true) then return false end
  end
  return true
end

-- With no partition named, in the default one, which sinfo marks with a star.
local function good_nodes(partition)
  local count = 0
  local sinfo = io.popen("sinfo --noheader --format='%P %D %b' 2>/dev/null")
  for line in sinfo:lines() do
    local name, star, nodes, features = line:match("^(%S-)(%*?) (%d+) (.*)$")
    local is_meant = name == partition or (star == "*" and not is_given(partition))
    if name and is_meant and has_all(features) then count = count + tonumber(nodes) end
  end
  sinfo:close()
  return count
end

-- Nothing if Slurm is left to work it out.
local function least_nodes(options)
  local is_open = options["nodes"] == "1-0" -- no --nodes
  if is_open and (options["ntasks"] ~= "1" or is_given(options["gpus"])) then return nil end
  return tonumber(tostring(options["nodes"]):match("^%d+") or "")
end

function slurm_cli_pre_submit(options, _)
  -- A preference overrides a constraint, and a step has its nodes already.
  for _, key in ipairs({"prefer", "constraint", "nodelist", "exclude", "reservation"}) do
    if is_given(options[key]) then return slurm.SUCCESS end
  end
  if options["type"] == "srun" and os.getenv("SLURM_JOB_ID") then return slurm.SUCCESS end
  -- Slurm refuses a job that prefers what too few nodes have.
  local nodes = least_nodes(options)
  if nodes and good_nodes(options["partition"]) >= nodes then options["prefer"] = table.concat(WANTED, "&") end
  return slurm.SUCCESS
end

function slurm_cli_setup_defaults() return slurm.SUCCESS end
function slurm_cli_post_submit() return slurm.SUCCESS end
