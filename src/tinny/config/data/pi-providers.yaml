# Pi's built-in providers. A test compares the hosts with the catalog of the installed Pi.
#   hosts      where Pi sends its requests, unless models.json gives a baseUrl
#   keys       variables in which Pi looks for its key
#   urls       addresses made from a variable; the first whose variable is set replaces `hosts`
#   settings   other variables that it reads, which are no secret
#   login      where `/login` signs in; allowed only if the host's Pi has no provider set up
amazon-bedrock:
  hosts: [bedrock-runtime.eu-central-1.amazonaws.com, bedrock-runtime.us-east-1.amazonaws.com]
  keys: [AWS_BEARER_TOKEN_BEDROCK]
  urls:
    - https://bedrock-runtime.${AWS_REGION}.amazonaws.com
    - https://bedrock-runtime.${AWS_DEFAULT_REGION}.amazonaws.com
ant-ling: {hosts: [api.ant-ling.com], keys: [ANT_LING_API_KEY]}
anthropic:
  hosts: [api.anthropic.com]
  keys: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_OAUTH_TOKEN]
  login: [platform.claude.com]
azure:
  keys: [AZURE_OPENAI_API_KEY]
  urls: ["${AZURE_OPENAI_BASE_URL}", "https://${AZURE_OPENAI_RESOURCE_NAME}.openai.azure.com"]
  settings: [AZURE_OPENAI_API_VERSION, AZURE_OPENAI_DEPLOYMENT_NAME_MAP]
baseten: {hosts: [inference.baseten.co], keys: [BASETEN_API_KEY]}
cerebras: {hosts: [api.cerebras.ai], keys: [CEREBRAS_API_KEY]}
cloudflare-ai-gateway:
  hosts: [gateway.ai.cloudflare.com]
  keys: [CLOUDFLARE_API_KEY]
  settings: [CLOUDFLARE_ACCOUNT_ID, CLOUDFLARE_GATEWAY_ID]
cloudflare-workers-ai: {hosts: [api.cloudflare.com], keys: [CLOUDFLARE_API_KEY], settings: [CLOUDFLARE_ACCOUNT_ID]}
deepseek: {hosts: [api.deepseek.com], keys: [DEEPSEEK_API_KEY]}
fireworks: {hosts: [api.fireworks.ai], keys: [FIREWORKS_API_KEY]}
github-copilot: {hosts: [api.individual.githubcopilot.com], keys: [COPILOT_GITHUB_TOKEN]}
google: {hosts: [generativelanguage.googleapis.com], keys: [GEMINI_API_KEY]}
google-ai-ultra: {hosts: [generativelanguage.googleapis.com]}
google-vertex: {hosts: [aiplatform.googleapis.com], keys: [GOOGLE_CLOUD_API_KEY]}
groq: {hosts: [api.groq.com], keys: [GROQ_API_KEY]}
huggingface: {hosts: [router.huggingface.co], keys: [HF_TOKEN]}
kimi-coding: {hosts: [api.kimi.com], keys: [KIMI_API_KEY]}
llama.cpp: {keys: [LLAMA_API_KEY], urls: ["${LLAMA_BASE_URL}"]}
meta: {hosts: [api.meta.ai], keys: [META_API_KEY]}
minimax: {hosts: [api.minimax.io], keys: [MINIMAX_API_KEY]}
minimax-cn: {hosts: [api.minimaxi.com], keys: [MINIMAX_CN_API_KEY]}
mistral: {hosts: [api.mistral.ai], keys: [MISTRAL_API_KEY]}
moonshotai: {hosts: [api.moonshot.ai], keys: [MOONSHOT_API_KEY]}
moonshotai-cn: {hosts: [api.moonshot.cn], keys: [MOONSHOT_API_KEY]}
nvidia: {hosts: [integrate.api.nvidia.com], keys: [NVIDIA_API_KEY]}
openai: {hosts: [api.openai.com], keys: [OPENAI_API_KEY], login: [auth.openai.com]}
openai-codex: {hosts: [chatgpt.com], login: [auth.openai.com]}
opencode: {hosts: [opencode.ai], keys: [OPENCODE_API_KEY]}
opencode-go: {hosts: [opencode.ai], keys: [OPENCODE_API_KEY]}
openrouter: {hosts: [openrouter.ai], keys: [OPENROUTER_API_KEY]}
qwen-token-plan:
  hosts: [token-plan.maas.qwencloudapi.com]
  keys: [QWEN_TOKEN_PLAN_TEAM_API_KEY, QWEN_TOKEN_PLAN_API_KEY]
qwen-token-plan-cn:
  hosts: [token-plan.maas.qianwenaiapi.com]
  keys: [QWEN_TOKEN_PLAN_TEAM_CN_API_KEY, QWEN_TOKEN_PLAN_CN_API_KEY]
qwen-token-plan-individual:
  hosts: [token-plan.maas.qwencloudapi.com]
  keys: [QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY, QWEN_TOKEN_PLAN_API_KEY]
qwen-token-plan-individual-cn:
  hosts: [token-plan.maas.qianwenaiapi.com]
  keys: [QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY, QWEN_TOKEN_PLAN_CN_API_KEY]
radius: {hosts: [radius.pi.dev], keys: [RADIUS_API_KEY]}
together: {hosts: [api.together.ai], keys: [TOGETHER_API_KEY]}
typesafe: {hosts: [api.typesafe.ai], keys: [TYPESAFE_API_KEY]}
vercel-ai-gateway: {hosts: [ai-gateway.vercel.sh], keys: [AI_GATEWAY_API_KEY]}
xai: {hosts: [api.x.ai], keys: [XAI_API_KEY]}
xiaomi: {hosts: [api.xiaomimimo.com], keys: [XIAOMI_API_KEY]}
xiaomi-token-plan-ams: {hosts: [token-plan-ams.xiaomimimo.com], keys: [XIAOMI_TOKEN_PLAN_AMS_API_KEY]}
xiaomi-token-plan-cn: {hosts: [token-plan-cn.xiaomimimo.com], keys: [XIAOMI_TOKEN_PLAN_CN_API_KEY]}
xiaomi-token-plan-sgp: {hosts: [token-plan-sgp.xiaomimimo.com], keys: [XIAOMI_TOKEN_PLAN_SGP_API_KEY]}
zai: {hosts: [api.z.ai], keys: [ZAI_API_KEY]}
zai-coding-cn: {hosts: [open.bigmodel.cn], keys: [ZAI_CODING_CN_API_KEY]}
