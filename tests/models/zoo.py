"""Architectures from transformers, timm and torchvision, as users would export them."""

import itertools

import torch
from torch import nn

from zoo_entry import (
    Entry,
    Hub,
    Noise,
    Own,
    Padding,
    Photograph,
    Small,
    Timm,
    Tokens,
    Torchvision,
)


class UNet(nn.Module):
    def __init__(self, widths=(3, 12, 20, 36)):
        super().__init__()
        steps = list(itertools.pairwise(widths[1:]))[::-1]
        self.down = nn.ModuleList(map(self.block, widths, widths[1:]))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(wide, thin, 2, 2) for thin, wide in steps)
        self.up = nn.ModuleList(self.block(2 * thin, thin) for thin, _ in steps)
        self.head = nn.Conv2d(widths[1], 5, 1)

    @staticmethod
    def block(before, after):
        layers = [nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU()]
        return nn.Sequential(*layers, nn.Conv2d(after, after, 3, padding=1), nn.ReLU())

    def forward(self, x):
        skipped = [self.down[0](x)]
        for block in self.down[1:]:
            skipped.append(block(nn.functional.max_pool2d(skipped[-1], 2)))
        x = skipped.pop()
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([skipped.pop(), grow(x)], 1))
        return self.head(x)


class LstmTagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(211, 30)
        self.lstm = nn.LSTM(30, 45, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(90, 9)

    def forward(self, input_ids):
        states, last = self.lstm(self.embedding(input_ids))
        return self.head(states).log_softmax(-1), last


SIZES = dict(hidden_size=48, num_hidden_layers=2, num_attention_heads=4, intermediate_size=70)
ENCODER = SIZES | dict(vocab_size=211, pad_token_id=0, bos_token_id=1, eos_token_id=2)
DECODER = ENCODER | dict(num_key_value_heads=2, head_dim=12)
WINDOWED = DECODER | dict(sliding_window=8)
EXPERTS = DECODER | dict(num_experts_per_tok=2)

TEXT = dict(input_ids=Tokens((2, 19)), attention_mask=Padding((19, 12)))
TRANSLATION = TEXT | dict(decoder_input_ids=Tokens((2, 7)))
PHOTOGRAPH = dict(pixel_values=Photograph())


def pixels(side):
    return dict(pixel_values=Noise((2, 3, side, side)))


def images(side):
    return dict(x=Noise((4, 3, side, side)))


PRETRAINED = {
    "mpnet": Entry(Hub("AutoModel", "sentence-transformers/all-mpnet-base-v2"), TEXT),
    "distilbert": Entry(
        Hub(
            "AutoModelForSequenceClassification",
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        ),
        TEXT,
    ),
    "roberta": Entry(Hub("AutoModelForMaskedLM", "FacebookAI/roberta-base"), TEXT),
    "llama": Entry(Hub("AutoModelForCausalLM", "HuggingFaceTB/SmolLM2-135M-Instruct"), TEXT),
    "t5": Entry(Hub("AutoModelForSeq2SeqLM", "google-t5/t5-small"), TRANSLATION),
    "bart": Entry(Hub("AutoModel", "facebook/bart-large-mnli"), TRANSLATION),
    "whisper": Entry(
        Hub("WhisperForConditionalGeneration", "openai/whisper-tiny"),
        dict(input_features=Noise((1, 80, 3000)), decoder_input_ids=Tokens((1, 7))),
    ),
    "wav2vec2": Entry(
        Hub("Wav2Vec2ForCTC", "facebook/wav2vec2-base-960h"), dict(input_values=Noise((1, 16000)))
    ),
    "dinov2": Entry(Hub("AutoModel", "facebook/dinov2-small"), PHOTOGRAPH),
    "detr": Entry(Hub("DetrForObjectDetection", "facebook/detr-resnet-50"), PHOTOGRAPH),
    "resnet": Entry(Timm("resnet18.a1_in1k", dict(pretrained=True)), dict(x=Photograph())),
}

TRANSFORMERS = {
    "albert": Entry(Small("AlbertForMaskedLM", ENCODER | dict(embedding_size=20)), TEXT),
    "electra": Entry(Small("ElectraForPreTraining", ENCODER | dict(embedding_size=20)), TEXT),
    "deberta_v2": Entry(
        Small(
            "DebertaV2Model",
            ENCODER
            | dict(relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"]),
        ),
        TEXT,
    ),
    "modernbert": Entry(
        Small("ModernBertModel", ENCODER | dict(local_attention=8, cls_token_id=1, sep_token_id=2)),
        TEXT,
    ),
    "qwen2": Entry(Small("Qwen2ForCausalLM", DECODER), TEXT),
    "qwen3": Entry(Small("Qwen3ForCausalLM", DECODER), TEXT),
    "gemma": Entry(Small("GemmaForCausalLM", DECODER), TEXT),
    "gemma2": Entry(Small("Gemma2ForCausalLM", WINDOWED), TEXT),
    "gemma3": Entry(Small("Gemma3ForCausalLM", WINDOWED), TEXT),
    "mistral": Entry(Small("MistralForCausalLM", WINDOWED), TEXT),
    "phi3": Entry(Small("Phi3ForCausalLM", DECODER), TEXT),
    "mixtral": Entry(
        Small("MixtralForCausalLM", EXPERTS | dict(num_local_experts=4, intermediate_size=72)), TEXT
    ),
    "qwen3_moe": Entry(
        Small("Qwen3MoeForCausalLM", EXPERTS | dict(num_experts=5, moe_intermediate_size=24)), TEXT
    ),
    "gpt_neox": Entry(Small("GPTNeoXForCausalLM", ENCODER | dict(hidden_size=64)), TEXT),
    "opt": Entry(Small("OPTForCausalLM", ENCODER | dict(ffn_dim=70, word_embed_proj_dim=48)), TEXT),
    "bloom": Entry(Small("BloomForCausalLM", ENCODER), TEXT),
    "falcon": Entry(Small("FalconForCausalLM", ENCODER), TEXT),
    "clip": Entry(
        Small(
            "CLIPModel",
            dict(text_config=ENCODER, vision_config=SIZES | dict(image_size=48, patch_size=8)),
        ),
        dict(input_ids=Tokens((3, 11), last=2)) | pixels(48),
    ),
    "swin": Entry(
        Small(
            "SwinForImageClassification",
            dict(image_size=64, embed_dim=18, depths=[2, 2], num_heads=[2, 3], window_size=4),
        ),
        pixels(64),
    ),
    "segformer": Entry(
        Small("SegformerForSemanticSegmentation", dict(depths=[1, 1, 1, 1], num_labels=5)),
        pixels(64),
    ),
}

CONVOLUTIONAL = {
    "convnext": Entry(Timm("convnext_atto"), images(64)),
    "efficientnet": Entry(Timm("tf_efficientnet_b0"), images(97)),
    "mobilenet_v3": Entry(Timm("mobilenetv3_small_100"), images(96)),
    "regnet": Entry(Timm("regnety_002"), images(96)),
    "mobilevit": Entry(Timm("mobilevit_xxs"), images(128)),
    "deeplab_v3": Entry(
        Torchvision("deeplabv3_mobilenet_v3_large", dict(weights_backbone=None)), images(96)
    ),
    "mobilenet_v2": Entry(Torchvision("mobilenet_v2", dict(width_mult=0.5)), images(96)),
    "shufflenet": Entry(Torchvision("shufflenet_v2_x0_5"), images(96)),
    "squeezenet": Entry(Torchvision("squeezenet1_1"), images(67)),
    "video_resnet": Entry(Torchvision("r3d_18"), dict(x=Noise((2, 3, 8, 48, 48)))),
    "unet": Entry(Own(UNet), images(48)),
}

RECURRENT = {"lstm": Entry(Own(LstmTagger), dict(input_ids=Tokens((3, 17))))}

SPEECH = dict(input_values=Noise((2, 2400)))
CONVOLVED_SPEECH = ENCODER | dict(conv_dim=[20] * 7, num_conv_pos_embeddings=16)
SEQUENCES = dict(vocab_size=211, d_model=48, encoder_layers=2, decoder_layers=2, pad_token_id=0)
SEQUENCES |= dict(encoder_attention_heads=4, decoder_attention_heads=4, decoder_start_token_id=0)

LESS_USUAL = {
    "mamba": Entry(Small("MambaForCausalLM", ENCODER | dict(state_size=4)), TEXT),
    "rwkv": Entry(Small("RwkvForCausalLM", ENCODER), dict(input_ids=Tokens((2, 9)))),
    "deepseek_v3": Entry(
        Small(
            "DeepseekV3ForCausalLM",
            ENCODER
            | dict(num_key_value_heads=4, q_lora_rank=20, kv_lora_rank=16, first_k_dense_replace=1)
            | dict(n_routed_experts=8, n_group=2, topk_group=1, num_experts_per_tok=2)
            | dict(moe_intermediate_size=24),
        ),
        TEXT,
    ),
    "gpt_oss": Entry(
        Small(
            "GptOssForCausalLM",
            WINDOWED | EXPERTS | dict(num_local_experts=4, intermediate_size=72),
        ),
        TEXT,
    ),
    "gptj": Entry(Small("GPTJForCausalLM", ENCODER | dict(rotary_dim=8)), TEXT),
    "xlnet": Entry(Small("XLNetModel", dict(d_model=48, n_layer=2, n_head=4, d_inner=70)), TEXT),
    "fnet": Entry(Small("FNetModel", ENCODER), dict(input_ids=Tokens((2, 19)))),
    "convbert": Entry(Small("ConvBertModel", ENCODER | dict(embedding_size=48)), TEXT),
    "pegasus": Entry(Small("PegasusForConditionalGeneration", SEQUENCES), TRANSLATION),
    "wavlm": Entry(Small("WavLMModel", CONVOLVED_SPEECH), SPEECH),
    "conformer": Entry(Small("Wav2Vec2ConformerModel", CONVOLVED_SPEECH), SPEECH),
    "siglip": Entry(
        Small("SiglipVisionModel", SIZES | dict(image_size=48, patch_size=8)), pixels(48)
    ),
    "videomae": Entry(
        Small("VideoMAEModel", SIZES | dict(image_size=32, patch_size=8, num_frames=4)),
        dict(pixel_values=Noise((2, 4, 3, 32, 32))),
    ),
    "dpt": Entry(
        Small(
            "DPTForDepthEstimation",
            SIZES
            | dict(num_hidden_layers=4, image_size=64, backbone_out_indices=[0, 1, 2, 3])
            | dict(neck_hidden_sizes=[8, 12, 16, 20], fusion_hidden_size=16),
        ),
        pixels(64),
    ),
    "swin2sr": Entry(
        Small(
            "Swin2SRForImageSuperResolution",
            dict(image_size=16, embed_dim=12, depths=[2], num_heads=[2], window_size=4),
        ),
        pixels(16),
    ),
    "xcit": Entry(Timm("xcit_nano_12_p16_224"), images(64)),
    "nfnet": Entry(Timm("test_nfnet"), images(64)),
    # Deeper, its random version is so chaotic that PyTorch misses its own float64 result.
    "levit": Entry(Timm("levit_128s", dict(depth=(1, 1, 1), num_classes=0)), images(224)),
    "googlenet": Entry(
        Torchvision("googlenet", dict(aux_logits=False, init_weights=False)), images(96)
    ),
    "raft": Entry(
        Torchvision("raft_small"),
        dict(image1=Noise((1, 3, 128, 128)), image2=Noise((1, 3, 128, 128))),
    ),
}

ZOO = PRETRAINED | TRANSFORMERS | CONVOLUTIONAL | RECURRENT | LESS_USUAL
