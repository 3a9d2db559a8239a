# Variables that hold a model vendor's key.
#   hosts      the only hosts that the key is sent to
#   url        variables with which the user sends it elsewhere instead
#   providers  what agents' settings call the vendor
AI_GATEWAY_API_KEY: {hosts: [ai-gateway.vercel.sh], providers: [vercel, vercel-ai-gateway]}
AMP_API_KEY: {hosts: [ampcode.com], url: [AMP_URL]}
ANTHROPIC_API_KEY: {hosts: [api.anthropic.com], url: [ANTHROPIC_BASE_URL], providers: [anthropic]}
ANTHROPIC_AUTH_TOKEN: {hosts: [api.anthropic.com], url: [ANTHROPIC_BASE_URL]}
ANTHROPIC_FOUNDRY_API_KEY: {url: [ANTHROPIC_FOUNDRY_BASE_URL]}
ANTHROPIC_OAUTH_TOKEN: {hosts: [api.anthropic.com], url: [ANTHROPIC_BASE_URL]}
AWS_BEARER_TOKEN_BEDROCK: {url: [ANTHROPIC_BEDROCK_BASE_URL, AWS_ENDPOINT_URL_BEDROCK_RUNTIME]}
AZURE_OPENAI_API_KEY: {url: [AZURE_OPENAI_BASE_URL, AZURE_OPENAI_ENDPOINT]}
CEREBRAS_API_KEY: {hosts: [api.cerebras.ai], providers: [cerebras]}
CLAUDE_CODE_OAUTH_TOKEN: {hosts: [api.anthropic.com], url: [ANTHROPIC_BASE_URL]}
CODEX_API_KEY: {hosts: [api.openai.com], url: [OPENAI_BASE_URL]}
COPILOT_GITHUB_TOKEN:
  hosts: [api.github.com, api.githubcopilot.com, api.individual.githubcopilot.com, api.business.githubcopilot.com,
    api.enterprise.githubcopilot.com]
COPILOT_PROVIDER_API_KEY: {url: [COPILOT_PROVIDER_BASE_URL]}
COPILOT_PROVIDER_BEARER_TOKEN: {url: [COPILOT_PROVIDER_BASE_URL]}
CURSOR_API_KEY: {hosts: [api.cursor.com, api2.cursor.sh]}
DEEPSEEK_API_KEY: {hosts: [api.deepseek.com], providers: [deepseek]}
FIREWORKS_API_KEY: {hosts: [api.fireworks.ai], providers: [fireworks, fireworks-ai]}
GEMINI_API_KEY: {hosts: [generativelanguage.googleapis.com], url: [GOOGLE_GEMINI_BASE_URL], providers: [google, gemini]}
GOOGLE_API_KEY: {hosts: [generativelanguage.googleapis.com], url: [GOOGLE_GEMINI_BASE_URL], providers: [google]}
GOOGLE_GENERATIVE_AI_API_KEY: {hosts: [generativelanguage.googleapis.com], providers: [google]}
GROQ_API_KEY: {hosts: [api.groq.com], providers: [groq]}
HF_TOKEN: {hosts: [router.huggingface.co], providers: [huggingface]}
HYPER_API_KEY: {hosts: [hyper.charm.land], providers: [hyper]}
KIMI_API_KEY: {hosts: [api.kimi.com], providers: [kimi-coding, kimi-for-coding]}
MINIMAX_API_KEY: {hosts: [api.minimax.io], providers: [minimax]}
MISTRAL_API_KEY: {hosts: [api.mistral.ai], providers: [mistral]}
MOONSHOT_API_KEY: {hosts: [api.moonshot.ai], providers: [moonshotai]}
NVIDIA_API_KEY: {hosts: [integrate.api.nvidia.com], providers: [nvidia]}
OPENAI_API_KEY: {hosts: [api.openai.com], url: [OPENAI_BASE_URL], providers: [openai]}
OPENCODE_API_KEY: {hosts: [opencode.ai], providers: [opencode, opencode-go]}
OPENROUTER_API_KEY: {hosts: [openrouter.ai], providers: [openrouter]}
TOGETHER_API_KEY: {hosts: [api.together.ai, api.together.xyz], providers: [together, togetherai]}
XAI_API_KEY: {hosts: [api.x.ai], providers: [xai]}
ZAI_API_KEY: {hosts: [api.z.ai], providers: [zai]}
