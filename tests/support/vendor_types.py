"""Checks a request's body against the types in its vendor's own SDK. An unknown field is a fault."""

import collections.abc
import functools
import types
import typing

import typing_extensions


def check_request(api, body):
    if api.startswith("google"):
        return _check_gemini(**body)
    if api.startswith("bedrock"):
        from botocore.validate import validate_parameters

        return validate_parameters({"modelId": "m", **body}, _converse_shape())
    if api == "anthropic-messages":
        from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming as Params
    elif api.endswith("responses"):
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as Params
    else:
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as Params
    assert not (faults := list(_faults(body, Params, "body"))), faults


def _check_gemini(contents, generationConfig, systemInstruction=None, tools=()):
    from google.genai.types import Content, GenerationConfig, Tool

    GenerationConfig.model_validate(generationConfig)
    for content in (*contents, *filter(None, [systemInstruction])):
        Content.model_validate(content)
    for tool in tools:
        Tool.model_validate(tool)


@functools.cache
def _converse_shape():
    import botocore.session

    return botocore.session.Session().get_service_model("bedrock-runtime").operation_model("ConverseStream").input_shape


_fields = functools.cache(functools.partial(typing_extensions.get_type_hints, include_extras=True))


def _faults(value, kind, where):
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        yield from _faults(value, inner[0], where)
    elif isinstance(kind, typing_extensions.TypeAliasType):
        yield from _faults(value, kind.__value__, where)
    elif origin in (typing.Union, types.UnionType):
        yield from min((list(_faults(value, option, where)) for option in inner), key=len)
    elif origin is typing.Literal:
        yield from [] if value in inner else [f"{where} is none of {inner}"]
    elif typing_extensions.is_typeddict(kind) and isinstance(value, dict):
        fields = _fields(kind)
        required = {name for name, field in fields.items() if typing.get_origin(field) is typing.Required}
        yield from (f"{where}.{name} is missing" for name in required - value.keys())
        for name, item in value.items():
            if name in fields:
                yield from _faults(item, fields[name], f"{where}.{name}")
            else:
                yield f"{where}.{name} is unknown"
    elif origin in (dict, collections.abc.Mapping) and isinstance(value, dict):
        for name, item in value.items():
            yield from _faults(item, inner[1], f"{where}.{name}")
    elif origin and origin is not dict and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(item, inner[0], f"{where}[{index}]")
    elif kind is not object and type(value) is not kind:
        yield f"{where} is not {kind}"
